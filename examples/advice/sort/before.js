// Sorting a large array
const prices = new Float64Array(2e6).map(Math.random);

setTimeout(function cheapest() {
  exports.result = prices.sort().slice(0, 10);
});

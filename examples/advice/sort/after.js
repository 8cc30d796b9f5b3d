const prices = new Float64Array(2e6).map(Math.random);
prices.sort(); // once; a new price is then put in its place

setTimeout(function cheapest() {
  exports.result = prices.slice(0, 10);
});

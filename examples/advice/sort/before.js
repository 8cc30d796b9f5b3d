// Sorting a large array
const scores = Array.from({ length: 300_000 }, Math.random);

setTimeout(function topTen() {
  console.log(scores.sort((a, b) => b - a).slice(0, 10));
});

const scores = Array.from({ length: 300_000 }, Math.random);
scores.sort((a, b) => b - a); // once, and each new score is then put in its place

setTimeout(function topTen() {
  console.log(scores.slice(0, 10).join());
});

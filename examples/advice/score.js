// Stands for your own code: a call computes for about half a millisecond.
exports.score = function score(rounds = 50_000) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum += Math.sqrt(i) % 3;
  return sum;
};

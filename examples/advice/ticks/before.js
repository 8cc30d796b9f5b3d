// A chain of `process.nextTick` calls
const { score } = require('../score');

setTimeout(function next(left = 500) {
  score();
  if (left) process.nextTick(next, left - 1);
});

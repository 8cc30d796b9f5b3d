const { score } = require('../score');

setTimeout(function next(left = 500) {
  score();
  if (left) setImmediate(next, left - 1);
});

const { score } = require('../score');

setImmediate(function next(left = 400) {
  score();
  if (left > 1) setImmediate(next, left - 1);
});

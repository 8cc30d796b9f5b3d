const { score } = require('../score');

setImmediate(function next(left = 500) {
  for (const end = performance.now() + 2; left && performance.now() < end; left--) score();
  if (left) setImmediate(next, left);
});

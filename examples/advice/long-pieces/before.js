// Pieces that are too long
const { score } = require('../score');

setImmediate(function next(left = 500) {
  for (let i = 0; i < 250; i++, left--) score();
  if (left) setImmediate(next, left);
});

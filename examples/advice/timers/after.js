const { score } = require('../score');

let left = 400;
const timer = setInterval(() => {
  score();
  if (!--left) clearInterval(timer);
}, 1);

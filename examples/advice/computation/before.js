// A long computation of your own
const { score } = require('../score');

setTimeout(function rank() {
  console.log(score(25e6));
});

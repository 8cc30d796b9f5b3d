// A long computation of your own
const { score } = require('../score');

setTimeout(function rank() {
  exports.result = score(25e6);
});

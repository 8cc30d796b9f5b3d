// A regular expression that backtracks
const name = `${'a'.repeat(22)}!`;

setTimeout(function validate() {
  exports.result = /^(\w+\s?)*$/.test(name);
});

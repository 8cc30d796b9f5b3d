// A regular expression that backtracks
const name = `${'a'.repeat(22)}!`;

setTimeout(function validate() {
  console.log(/^(\w+\s?)*$/.test(name));
});

const name = `${'a'.repeat(22)}!`;

setTimeout(function validate() {
  exports.result = /^(\w+(\s\w+)*\s?)?$/.test(name);
});

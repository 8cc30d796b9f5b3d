const name = `${'a'.repeat(22)}!`;

setTimeout(function validate() {
  console.log(/^(\w+(\s\w+)*\s?)?$/.test(name));
});

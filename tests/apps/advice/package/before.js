// A long call into a package
const { diffChars } = require('diff');
const [draft, final] = ['one two ', 'ten too '].map((words) => words.repeat(300));

setTimeout(function compare() {
  exports.result = diffChars(draft, final).length;
});

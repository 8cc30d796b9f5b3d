const output = require('node:fs').createWriteStream('', { fd: 1, autoClose: false });
const report = 'a line of the report\n'.repeat(20_000);

setTimeout(function print() {
  output.write(report);
});

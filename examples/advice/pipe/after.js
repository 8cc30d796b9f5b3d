const fs = require('node:fs');
const report = 'a line of the report\n'.repeat(20_000);
const output = fs.createWriteStream('', { fd: 1, autoClose: false });

setTimeout(function print() {
  output.write(report);
});

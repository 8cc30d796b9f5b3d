// Writing to a pipe that is slow to read
const fs = require('node:fs');
const report = 'a line of the report\n'.repeat(20_000);

setTimeout(function print() {
  fs.writeSync(1, report);
});

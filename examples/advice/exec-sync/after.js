const execFile = require('node:util').promisify(require('node:child_process').execFile);

setTimeout(async function convert() {
  await execFile('sleep', ['0.2']);
});

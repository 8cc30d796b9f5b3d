// Waiting for a child process
const { execFileSync } = require('node:child_process');

setTimeout(function convert() {
  execFileSync('sleep', ['0.2']);
});

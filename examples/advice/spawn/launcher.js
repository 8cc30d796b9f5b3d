const { spawn } = require('node:child_process');

let last = Promise.resolve();
process.on('message', (command) => {
  if (!command) return process.disconnect();
  last = last.then(() => new Promise((resolve) => spawn(String(command)).on('close', resolve)));
});

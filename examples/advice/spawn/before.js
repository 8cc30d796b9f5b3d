// Starting children from a large process
const { spawn } = require('node:child_process');
exports.cache = Buffer.alloc(300e6, 1);

setTimeout(function convertAll() {
  for (let i = 0; i < 15; i++) spawn('true');
});

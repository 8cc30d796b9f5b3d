// Synchronous file calls
const fs = require('node:fs');
const buffer = Buffer.alloc(1e6);

setTimeout(function load() {
  const file = fs.openSync('/dev/urandom', 'r'); // stands for a large file, or a slow disk
  for (let i = 0; i < 80; i++) fs.readSync(file, buffer);
  fs.closeSync(file);
});

// Synchronous file calls
const fs = require('node:fs');

setTimeout(function checkFiles() {
  for (let i = 0; i < 50_000; i++) fs.statSync(__filename);
});

const fs = require('node:fs/promises');

setTimeout(async function checkFiles() {
  for (let i = 0; i < 50_000; i++) await fs.stat(__filename);
});

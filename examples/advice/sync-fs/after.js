const fs = require('node:fs/promises');
const buffer = Buffer.alloc(80e6);

setTimeout(async function load() {
  const file = await fs.open('/dev/urandom', 'r');
  await file.read(buffer, 0, buffer.length);
  await file.close();
});

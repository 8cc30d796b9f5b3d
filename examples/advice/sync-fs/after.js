const fs = require('node:fs/promises');
const buffer = Buffer.alloc(1e6);

setTimeout(async function load() {
  const file = await fs.open('/dev/urandom', 'r');
  for (let i = 0; i < 80; i++) await file.read(buffer, 0, buffer.length);
  await file.close();
});

const { setImmediate: nextTurn } = require('node:timers/promises');
const crypto = require('node:crypto');
const upload = Buffer.alloc(100e6);

setTimeout(async function checksum() {
  const hash = crypto.createHash('sha512');
  for (let at = 0; at < upload.length; at += 250_000) {
    hash.update(upload.subarray(at, at + 250_000));
    await nextTurn();
  }
  exports.result = hash.digest('hex');
});

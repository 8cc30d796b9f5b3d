// Hashing or encrypting a large buffer
const crypto = require('node:crypto');
const upload = Buffer.alloc(100e6);

setTimeout(function checksum() {
  exports.result = crypto.createHash('sha512').update(upload).digest('hex');
});

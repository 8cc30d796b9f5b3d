const zlib = require('node:zlib');
const page = Buffer.from(require('node:crypto').randomBytes(3e6).toString('hex'));

setTimeout(function compress() {
  zlib.gzip(page, () => {});
});

const crypto = require('node:crypto');

setTimeout(function login() {
  crypto.pbkdf2('password', 'salt', 400_000, 64, 'sha512', () => {});
});

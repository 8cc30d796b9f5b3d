// Synchronous password hashing, key generation and signing
const crypto = require('node:crypto');

setTimeout(function login() {
  crypto.pbkdf2Sync('password', 'salt', 400_000, 64, 'sha512');
});

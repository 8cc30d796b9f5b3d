const bcrypt = require('bcrypt');

setTimeout(async function register() {
  await bcrypt.hash('password', 12);
});

// `bcryptjs`, even when it is awaited
const bcrypt = require('bcryptjs');

setTimeout(async function register() {
  await bcrypt.hash('password', 12);
});

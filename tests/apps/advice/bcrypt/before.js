// `bcrypt`, called synchronously
const bcrypt = require('bcrypt');

setTimeout(function register() {
  bcrypt.hashSync('password', 12);
});

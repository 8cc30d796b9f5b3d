const launcher = require('node:child_process').fork(`${__dirname}/launcher.js`);
exports.cache = Buffer.alloc(300e6, 1);

setTimeout(function convertAll() {
  for (let i = 0; i < 15; i++) launcher.send('true');
  launcher.send('');
});

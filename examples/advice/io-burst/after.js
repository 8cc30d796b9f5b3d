const fs = require('node:fs/promises');
const { score } = require('../score');

let left = 400;
async function takeTurns() {
  while (left-- > 0) await fs.stat(__filename).then(() => score());
}
for (let i = 0; i < 2; i++) takeTurns();

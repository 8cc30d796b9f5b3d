// Many requests or results that arrive together
const fs = require('node:fs');
const { score } = require('../score');

for (let i = 0; i < 400; i++) fs.stat(__filename, () => score());

// Many immediates that are queued at once
const { score } = require('../score');

for (let i = 0; i < 400; i++) setImmediate(() => score());

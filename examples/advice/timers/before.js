// Many timers that come due together
const { score } = require('../score');

for (let i = 0; i < 400; i++) setTimeout(() => score(), 20);

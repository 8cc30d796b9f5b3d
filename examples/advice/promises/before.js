// Awaiting what is ready already
const { score } = require('../score');
const fromCache = async () => score();

setTimeout(async function scoreAll() {
  for (let i = 0; i < 500; i++) await fromCache();
});

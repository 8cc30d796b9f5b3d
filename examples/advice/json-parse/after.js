const { setImmediate: nextTurn } = require('node:timers/promises');
const record = JSON.stringify({ prices: Array.from({ length: 2000 }, (_, i) => i / 7) });
const lines = Array(1000).fill(record); // as readline gives them

setTimeout(async function importAll() {
  let count = 0;
  for (const line of lines) {
    count += JSON.parse(line).prices.length;
    await nextTurn();
  }
  exports.result = count;
});

const { pipeline } = require('node:stream');
const records = Array(800).fill({ prices: Array.from({ length: 2000 }, (_, i) => i / 7) });
const response = require('node:fs').createWriteStream('/dev/null');

setTimeout(function exportAll() {
  pipeline(function* lines() {
    for (const record of records) yield `${JSON.stringify(record)}\n`;
  }, response, () => {});
});

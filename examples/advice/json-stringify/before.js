// Making a large JSON text
const records = Array(800).fill({ prices: Array.from({ length: 2000 }, (_, i) => i / 7) });
const response = require('node:fs').createWriteStream('/dev/null');

setTimeout(function exportAll() {
  response.end(JSON.stringify(records));
});

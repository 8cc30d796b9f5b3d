// Parsing a large JSON text
const record = JSON.stringify({ prices: Array.from({ length: 2000 }, (_, i) => i / 7) });
const body = `[${Array(1000).fill(record)}]`;

setTimeout(function importAll() {
  let count = 0;
  for (const { prices } of JSON.parse(body)) count += prices.length;
  exports.result = count;
});

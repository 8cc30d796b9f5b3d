// Garbage collection
/** @type {{ time: number, value: number }[]} */
const readings = [];

const timer = setInterval(function collect() {
  for (let i = 0; i < 20_000; i++) readings.push({ time: i / 3, value: i / 7 });
  if (readings.length >= 2e6) clearInterval(timer);
}, 1);

const readings = new Float64Array(2 * 2e6);
let count = 0;

const timer = setInterval(function collect() {
  for (let i = 0; i < 20_000; i++, count++) {
    readings[2 * count] = i / 3;
    readings[2 * count + 1] = i / 7;
  }
  if (count >= 2e6) clearInterval(timer);
}, 1);

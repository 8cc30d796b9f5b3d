exports.readings = { times: new Float64Array(2e6), values: new Float64Array(2e6) };

let uploads = 20;
const timer = setInterval(function receive() {
  Buffer.allocUnsafe(100e6);
  if (!--uploads) clearInterval(timer);
}, 20);

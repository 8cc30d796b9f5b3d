// Garbage collection
exports.readings = Array.from({ length: 2e6 }, (_, time) => ({ time, value: 1 }));

// Large buffers set off full collections, and each of those visits every reading.
let uploads = 20;
const timer = setInterval(function receive() {
  Buffer.allocUnsafe(100e6);
  if (!--uploads) clearInterval(timer);
}, 20);

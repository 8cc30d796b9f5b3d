// The job that each kind of package has to do: one stall, and one job in the pool.
'use strict';
const fs = require('node:fs');

function holdTheLoop() {
  const start = performance.now();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  console.log(JSON.stringify({ blocked: performance.now() - start }));
}

fs.stat(__filename, () => setTimeout(holdTheLoop, 50));

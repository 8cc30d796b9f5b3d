// For the Node scenario programs. Each prints what it measured of itself, as one JSON object.
'use strict';
const fs = require('node:fs');

const print = (result = {}) => fs.writeSync(1, `${JSON.stringify(result)}\n`);

function timed(action) {
  const start = performance.now();
  action();
  return performance.now() - start;
}

/** Sleeps, so that the length does not depend on how busy the machine is. */
const block = (ms) => timed(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms));

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Runs the scenario that the first argument names. */
const choose = (scenarios) => scenarios[process.argv[2]](...process.argv.slice(3));

module.exports = { block, choose, cpuMs, print, timed };

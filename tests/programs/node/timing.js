// For the Node scenario programs. Each prints what it measured of itself, as one JSON object.
'use strict';
const fs = require('node:fs');
const { isMainThread } = require('node:worker_threads');

const print = (result = {}) => fs.writeSync(1, `${JSON.stringify(result)}\n`);

function timed(action) {
  const start = performance.now();
  action();
  return performance.now() - start;
}

function spin(ms) {
  for (const end = performance.now() + ms; performance.now() < end; );
}

/** Takes that long however busy the machine is. It sleeps, except in a Worker, where that is only waiting. */
function block(ms) {
  const start = performance.now();
  if (isMainThread) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  else spin(ms);
  return performance.now() - start;
}

const threadCpuMs = () => Number.parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'latin1')) / 1e6;

/** Uses that much of this thread's CPU time. */
function compute(ms) {
  const goal = threadCpuMs() + ms;
  for (let left = ms; left > 0; left = goal - threadCpuMs()) {
    for (const end = Date.now() + left + 1; Date.now() < end; ) for (let i = 0; i < 1e5; i++);
  }
}

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Runs the scenario that the first argument names. */
const choose = (scenarios) => scenarios[process.argv[2]](...process.argv.slice(3));

module.exports = { block, choose, compute, cpuMs, print, timed };

// Programs for the tests of time off the CPU, of callers and of where the CPU went.
'use strict';
const crypto = require('node:crypto');
const fs = require('node:fs');
const { block, choose, compute, print, timed } = require('./timing');

const later = (action, ms = 30) => setTimeout(action, ms);

const cell = new Int32Array(new SharedArrayBuffer(4));

function guilty(ms = 120) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < ms * 1000) for (let i = 0; i < 2e5; i++);
}

/** Turns that hold nothing up, for as long as `isWanted` says. */
const tick = (isWanted) => later(() => isWanted() && tick(isWanted), 5);

function hash(count, iterations) {
  let left = count;
  for (let i = 0; i < count; i++) crypto.pbkdf2('a', 'b', iterations, 32, 'sha256', () => left--);
  return () => left > 0;
}

function lock() {
  compute(20);
  Atomics.wait(cell, 0, 0, 300);
}

choose({
  computes: () => later(() => print({ blocked: timed(guilty) })),
  hashes: () => later(() => tick(hash(4, 400_000))),
  computesBesideHashes: () =>
    later(() => {
      hash(4, 500_000);
      compute(70);
      later(() => process.kill(process.pid, 'SIGKILL'), 450);
    }),
  waits: () => later(() => print({ blocked: timed(lock) })),
  waitsAfterSetuid() {
    process.setuid(65534);
    later(() => print({ blocked: timed(lock) }));
  },
  spinsAfterSetuid() {
    process.setuid(65534);
    const end = Date.now() + 1700;
    (function poll() {
      if (Date.now() < end) setImmediate(poll);
    })();
  },
  sharesHelper() {
    const times = { orders: 0, customers: 0 };
    const orders = () => (times.orders += block(60));
    const customers = () => (times.customers += block(120));
    const routes = [orders, orders, orders, customers, orders, orders, orders];
    (function next() {
      if (routes.length > 0) later(() => (routes.pop()(), next()), 5);
      else print(times);
    })();
  },
  mixes: () =>
    later(() => {
      const first = () => Atomics.wait(cell, 0, 0, 90);
      const second = () => Atomics.wait(cell, 0, 0, 70);
      guilty(110);
      first();
      second();
    }),
  blocksOnTwoLines() {
    const handle = (isLarge) =>
      isLarge
        ? Atomics.wait(cell, 0, 0, 130)
        : Atomics.wait(cell, 0, 0, 60); // the costlier line
    [0, 0, 1, 0, 0, 0].forEach((isLarge, i) => later(() => handle(isLarge), 30 + 150 * i));
  },
  restless() {
    const timer = setInterval(() => {}, 1);
    later(() => clearInterval(timer), 1100);
  },
  statsFiles() {
    const timer = setInterval(() => fs.stat(__filename, () => {}), 8);
    later(() => clearInterval(timer), 1100);
  },
});

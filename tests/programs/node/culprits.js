// One stall of each cause. The culprit's name starts with "guilty".
'use strict';
const { execSync } = require('node:child_process');
const fs = require('node:fs');
const { block, choose, cpuMs, print } = require('./timing');

const later = (action) => setTimeout(action, 30);
let sink = 0;

function guiltyLoop(ms = 300) {
  for (const end = cpuMs() + ms; cpuMs() < end; ) {
    for (let i = 0; i < 3e6; i++) sink = (sink + i) % 1021; // the hot line
  }
}

function guiltyRegex() {
  // The first run is interpreted, and finds how long an input keeps this machine busy.
  const pattern = /^(a+)+$/;
  for (let length = 20, end = cpuMs() + 250; cpuMs() < end; length++) pattern.test(`${'a'.repeat(length)}!`);
}

function guiltyInlined(seed) {
  let value = seed;
  for (let i = 0; i < 20_000; i++) value = (value * 31 + i) | 0;
  return value;
}

function innocentCaller(rounds) {
  for (let i = 0; i < rounds; i++) sink ^= guiltyInlined(i);
}

function guiltyParse(text) {
  return JSON.parse(text); // the parse
}

function innocentFollower() {
  for (let i = 0; i < 2e6; i++) sink = (sink + i) % 1021;
}

function guiltyExec() {
  execSync('sleep 0.3'); // the child
}

function guiltyOpen(path) {
  return fs.openSync(path, 'r');
}

function guiltyRead(fd) {
  fs.readSync(fd, Buffer.alloc(1));
}

function guiltyWait() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
}

function flood(ms) {
  const end = performance.now() + ms;
  (function guiltyTick() {
    for (let i = 0; i < 300; i++) sink = (sink + i) % 1021;
    if (performance.now() < end) process.nextTick(guiltyTick);
  })();
}

async function guiltyAwaits() {
  for (const end = performance.now() + 300; performance.now() < end; ) await null;
}

function guiltyChunk(ms) {
  for (const end = performance.now() + ms; performance.now() < end; ) sink++;
}

function inChunks(chunkMs, totalMs, then) {
  const end = performance.now() + totalMs;
  (function next() {
    guiltyChunk(chunkMs);
    if (performance.now() < end) setImmediate(next);
    else then?.();
  })();
}

choose({
  hotLoop: () => later(() => guiltyLoop()),
  anonymous: () =>
    later(() => {
      for (const end = cpuMs() + 80; cpuMs() < end; ) for (let i = 0; i < 1e6; i++) sink ^= i; // nameless
      for (const end = cpuMs() + 80; cpuMs() < end; ) for (let i = 0; i < 1e6; i++) sink ^= i;
      for (const end = cpuMs() + 80; cpuMs() < end; ) for (let i = 0; i < 1e6; i++) sink ^= i;
      for (const end = cpuMs() + 80; cpuMs() < end; ) for (let i = 0; i < 1e6; i++) sink ^= i;
      guiltyLoop(130);
    }),
  besideDependency: (path) =>
    later(() => {
      setImmediate(require(path).crunch);
      guiltyLoop(30);
    }),
  regex: () => later(guiltyRegex),
  inlined() {
    for (let i = 0; i < 2000; i++) innocentCaller(2);
    later(() => {
      for (const end = cpuMs() + 300; cpuMs() < end; ) innocentCaller(200);
    });
  },
  parse() {
    const text = `[${'1.2345678901234567e-300,'.repeat(3e6)}0]`;
    text.charCodeAt(text.length - 1);
    later(() => {
      guiltyParse(text);
      innocentFollower();
    });
  },
  afterAwait: () =>
    later(async () => {
      await null;
      guiltyLoop();
    }),
  execSync: () => later(guiltyExec),
  open: (fifo) => later(() => print() && guiltyOpen(fifo)),
  read(fifo) {
    const fd = fs.openSync(fifo, 'r+');
    later(() => print() && guiltyRead(fd));
  },
  atomicsWhenBusy() {
    guiltyLoop(150); // which has the watchdog take readings long before the stall
    later(() => inChunks(1, 500, guiltyWait));
  },
  atomics: () => later(guiltyWait),
  ticks: () => later(() => flood(300)),
  awaits: () => later(guiltyAwaits),
  endlessTicks: () => later(() => print() && flood(30_000)),
  endlessTicksFirst: () => print() && flood(30_000),
  callbacks() {
    later(() => {
      for (let i = 0; i < 2000; i++) setImmediate(() => guiltyChunk(0.2));
    });
  },
  promiseCallbacks() {
    later(() => {
      for (let i = 0; i < 1500; i++) fs.promises.stat('/').then(() => guiltyChunk(0.2));
      block(40);
    });
  },
  collections() {
    const heap = Array.from({ length: 2e6 }, (_, id) => ({ id, next: [id] }));
    later(() => {
      for (const end = performance.now() + 300; performance.now() < end; ) globalThis.gc();
      sink = heap.length;
    });
  },
  idle() {
    later(() => print());
    process.stdin.resume();
  },
  busyUntilTold: () => later(() => print() && guiltyLoop(100)),
  littleWork: () => later(() => guiltyLoop(35)),
  addon: (path) => later(() => require(path).grind()),
  dependency: (path) => later(function guiltyCaller() {
    require(path).crunch();
  }),
  overload: () => later(() => inChunks(2, 5600)),
  chunks: () => later(() => inChunks(0.2, 1500)),
  spin() {
    let done = false;
    setTimeout(() => (done = true), 1700);
    (function guiltyPoll() {
      if (!done) setImmediate(guiltyPoll);
    })();
  },
  undisturbed() {
    const seen = [];
    for (const name of ['SIGURG', 'SIGUSR2', 'SIGPROF']) process.on(name, () => seen.push(name));
    later(() => {
      guiltyLoop(150);
      const slept = block(100);
      process.kill(process.pid, 'SIGURG');
      later(() => print({ seen, slept }));
    });
  },
});

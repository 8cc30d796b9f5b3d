// One stall of each cause. The culprit's name starts with "guilty".
'use strict';
const { AsyncResource } = require('node:async_hooks');
const { execSync } = require('node:child_process');
const fs = require('node:fs');
const http = require('node:http');
const net = require('node:net');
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

// One long job that keeps the runtime busy too: it allocates, throws, and calls in and out of C++.
function guiltyChurn() {
  for (const end = cpuMs() + 300; cpuMs() < end; ) {
    try {
      JSON.parse('[1]', () => JSON.parse('{'));
    } catch {
      for (let i = 0; i < 1e5; i++) sink = (sink + i) % 1021;
      sink += new Array(2000).fill(sink).length;
    }
  }
}

// One long job of many scopes, as tracing libraries open them.
function inScopes() {
  for (const end = cpuMs() + 300; cpuMs() < end; ) new AsyncResource('scope').runInAsyncScope(guiltyChunk, null, 0.2);
}

// Blocks in any of three ways. `end` is in CPU time, so that rivals take nothing from the work.
function guiltyOfAll(how, ms, end = cpuMs() + ms) {
  if (how === 'wait') {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    return;
  }
  do for (let i = 0; i < 2e4; i++) sink = (sink + i) % 1021;
  while (how === 'compute' && cpuMs() < end);
  if (cpuMs() < end) process.nextTick(guiltyOfAll, how, ms, end);
}

function inChunks(chunkMs, totalMs, then) {
  const end = performance.now() + totalMs;
  (function next() {
    guiltyChunk(chunkMs);
    if (performance.now() < end) setImmediate(next);
    else then?.();
  })();
}

async function afterOneJob() {
  await 0;
  guiltyChunk(0.2);
}

const afterOneTick = () => process.nextTick(guiltyChunk, 0.2);

// The wait has them all come due in one turn.
function burst(schedule, count = 1500) {
  later(() => {
    for (let i = 0; i < count; i++) schedule(i);
    setImmediate(block, 30);
  });
}

// Runs Node's loops over timers, immediates and ticks until V8 has optimized them.
function warmUp(then, rounds = 300) {
  const tick = () => process.nextTick(() => sink++);
  for (let i = 0; i < 200; i++) {
    setImmediate(tick);
    setTimeout(tick, 1);
  }
  setTimeout(() => (rounds ? warmUp(then, rounds - 1) : then()), 1);
}

// With another due behind it, a callback's ticks and promise jobs run from Node's loop over them.
function beforeAnother(schedule, action) {
  later(() => {
    schedule(action);
    schedule(() => {});
  });
}

function sendMessages(count, onMessage) {
  const { port1, port2 } = new MessageChannel();
  let left = count;
  port2.on('message', () => {
    onMessage();
    if (--left === 0) port2.close();
  });
  for (let i = 0; i < count; i++) port1.postMessage('the same each time');
}

// Connects first, so that all the requests are ready in one poll.
function sendRequests(count, onRequest) {
  const clients = [];
  let accepted = 0;
  const server = http.createServer(async (request, response) => {
    await onRequest();
    response.end();
    if (--accepted === 0) server.close();
  });
  const request = 'GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n';
  const connect = () => clients.push(net.connect(server.address().port, '127.0.0.1').resume());
  server.on('connection', () => {
    if (++accepted < count) connect();
    else later(() => clients.forEach((client) => client.write(request)));
  });
  server.listen(0, '127.0.0.1', connect);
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
  asyncTimers: () => burst(() => setTimeout(afterOneJob, 20)),
  asyncTimerLists: () => burst((i) => setTimeout(afterOneJob, 5 + (i % 20))),
  asyncImmediates: () => burst(() => setImmediate(afterOneJob)),
  tickingTimers: () => burst(() => setTimeout(afterOneTick, 20)),
  warmTickingTimers: () => warmUp(() => burst(() => setTimeout(afterOneTick, 20))),
  warmTickingImmediates: () => warmUp(() => burst(() => setImmediate(afterOneTick))),
  asyncRequests: () =>
    sendRequests(300, async () => {
      await 0;
      guiltyChunk(1);
    }),
  ticksAmongTimers: () => beforeAnother(setTimeout, () => flood(300)),
  warmTicksAmongTimers: () => warmUp(() => beforeAnother(setTimeout, () => flood(300))),
  warmTicksAmongImmediates: () => warmUp(() => beforeAnother(setImmediate, () => flood(300))),
  awaitsAmongImmediates: () => beforeAnother(setImmediate, guiltyAwaits),
  awaitsInRequest: () => sendRequests(1, guiltyAwaits),
  messages: () => later(() => sendMessages(900, () => guiltyChunk(0.3))),
  asyncMessages: () => later(() => sendMessages(900, afterOneJob)),
  longInScopes: () => later(inScopes),
  longInScopesAfterRead: () => later(() => fs.stat('/', inScopes)),
  longMessage: () => later(() => sendMessages(1, guiltyChurn)),
  longAfterAwaitAmongTimers: () => beforeAnother(setTimeout, () => Promise.resolve().then(guiltyChurn)),
  mixed: function next(how, ms, ...rest) {
    later(() => {
      guiltyOfAll(how, Number(ms));
      if (rest.length) setImmediate(next, ...rest);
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
  spin(ms, delay) {
    setTimeout(() => {
      const start = performance.now();
      let done = false;
      setTimeout(() => (done = true), Number(ms));
      (function guiltyPoll() {
        if (!done) return setImmediate(guiltyPoll);
        print({ spun: performance.now() - start });
        return later(() => {});
      })();
    }, Number(delay));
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

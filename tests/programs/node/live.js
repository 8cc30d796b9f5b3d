// A program that does what each line on its input says, and answers with what it measured.
'use strict';
const crypto = require('node:crypto');
const fs = require('node:fs');
const http = require('node:http');
const readline = require('node:readline');
const vm = require('node:vm');
const { Worker } = require('node:worker_threads');
const { print, timed } = require('./timing');

const cell = new Int32Array(new SharedArrayBuffer(4));

function holdLoop(ms) {
  Atomics.wait(cell, 0, 0, ms);
}

function waitForRelease(fifo) {
  fs.readFileSync(fifo);
}

/** Blocks in a function of this name, in a file of this name. */
function blockAs(name, filename, ms) {
  const key = JSON.stringify(name);
  const source = `({ ${key}(cell, ms) { Atomics.wait(cell, 0, 0, ms); } })[${key}]`;
  const named = vm.runInThisContext(source, { filename });
  return timed(() => named(cell, ms));
}

let names = 0;

/** Calls `inner` below many new functions with long names. */
function deepen(inner) {
  for (let depth = 0; depth < 50; depth++) {
    const name = `f${names++}`.padEnd(1000, '_');
    inner = vm.runInThisContext(`(next) => function ${name}() { next(); }`, { filename: `/${name}` })(inner);
  }
  return inner;
}

/** One stall whose stacks take much room in the trace. */
function blockDeep(ms) {
  const parts = Array.from({ length: 4 }, () => deepen(() => holdLoop(ms / 4)));
  return timed(() => parts.forEach((part) => part()));
}

/** Blocks in a function with no name, on this line of its file. */
function blockOnLine(line, ms) {
  const source = `${'\n'.repeat(line - 1)}[(cell, ms) => Atomics.wait(cell, 0, 0, ms)][0]`;
  return void vm.runInThisContext(source, { filename: '/srv/moved.js' })(cell, ms);
}

function compute(ms) {
  for (const end = performance.now() + ms; performance.now() < end; );
}

/** Serves one request of its own, in a stall. */
async function serve(ms) {
  const server = http.createServer((request, response) => {
    compute(ms);
    response.end();
  });
  await new Promise((done) => server.listen(0, '127.0.0.1', done));
  const options = { host: '127.0.0.1', port: server.address().port, path: '/orders', agent: false };
  await new Promise((done) => http.get(options, (response) => done(response.resume())));
  server.close();
}

const kept = [];

const many = (count, job) => Promise.all(Array.from({ length: count }, () => new Promise(job)));

const commands = {
  block: (ms) => timed(() => holdLoop(ms)),
  blockAs,
  blockDeep,
  blockOnLine,
  serve,
  compute: (ms) => timed(() => compute(ms)),
  /** Keeps this many more megabytes on the heap. Needs --expose-gc. */
  keep(megabytes) {
    for (let i = 0; i < megabytes * 8; i++) kept.push(new Array(16_384).fill(0.5));
    globalThis.gc();
    return process.memoryUsage().heapUsed / require('node:v8').getHeapStatistics().heap_size_limit;
  },
  async spin(ms) {
    for (const end = performance.now() + ms; performance.now() < end; ) await new Promise(setImmediate);
  },
  hang: (fifo) => timed(() => waitForRelease(fifo)),
  stat: async (count) => (await many(count, (done) => fs.stat('/', done))).length,
  hash: async (count) =>
    (await many(count, (done) => crypto.pbkdf2('a', 'b', 100_000, 64, 'sha512', done))).length,
  /** Opening a FIFO holds a worker until someone writes to it. */
  clog: (fifo, count) => void many(count, (done) => fs.open(fifo, 'r', done)),
  workers: (count, ms) =>
    many(count, (done) => {
      const code = `setTimeout(() => require(${JSON.stringify(require.resolve('./timing'))}).block(${ms}), 20)`;
      new Worker(code, { eval: true }).on('exit', done);
    }),
  /** Many turns, which fill a buffer quickly at full detail. */
  async turns(count) {
    for (let i = 0; i < count; i++) await new Promise(setImmediate);
  },
};

readline.createInterface({ input: process.stdin }).on('line', async (line) => {
  const [name, ...args] = JSON.parse(line);
  print({ result: await commands[name](...args) });
});
setTimeout(print, 10);

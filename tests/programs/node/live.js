// A program that does what each line on its input says, and answers with what it measured.
'use strict';
const crypto = require('node:crypto');
const fs = require('node:fs');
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

const many = (count, job) => Promise.all(Array.from({ length: count }, () => new Promise(job)));

const commands = {
  block: (ms) => timed(() => holdLoop(ms)),
  blockAs,
  blockDeep,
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

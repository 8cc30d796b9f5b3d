// Programs whose pictures the HTML and export tests look at.
'use strict';
const crypto = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');
const { Worker, isMainThread } = require('node:worker_threads');
const { choose, print } = require('./timing');

const ignore = () => {};
const cell = new Int32Array(new SharedArrayBuffer(4));

function slowHandler(ms) {
  const start = performance.now();
  Atomics.wait(cell, 0, 0, ms);
  return performance.now() - start;
}

function otherHandler(ms) {
  if (isMainThread) Atomics.wait(cell, 0, 0, ms);
  else for (const end = Date.now() + ms; Date.now() < end; ); // for a Worker, that would be only waiting
}

/** Takes every worker for a while, and then queues a stat behind them. */
function starve(file, done) {
  for (let i = 0; i < 4; i++) crypto.pbkdf2('a', 'b', 300_000, 64, 'sha512', ignore);
  fs.stat(file, done);
}

const scenarios = {
  healthy() {
    const ticker = setInterval(() => fs.stat(__filename, ignore), 5);
    setTimeout(() => clearInterval(ticker), 400);
  },
  troubled() {
    setTimeout(() => {
      const slow = slowHandler(500);
      setTimeout(() => {
        otherHandler(150);
        setTimeout(() => starve(__filename, () => print({ slow })), 20);
      }, 100);
    }, 100);
  },
  family() {
    new Worker(__filename);
    require('node:child_process').fork(__filename, ['healthy']);
  },
  // `name` becomes a function's name, its script's, and with a byte that is not UTF-8, a job's path.
  named(name) {
    const source = `({ ${JSON.stringify(name)}(cell) { Atomics.wait(cell, 0, 0, 200); } })`;
    const [method] = Object.values(
      vm.runInThisContext(source, { filename: path.resolve(`${name}.js`) }),
    );
    setTimeout(() => {
      method(cell);
      setTimeout(() => starve(Buffer.concat([Buffer.from(name), Buffer.from([0xff])]), ignore), 20);
    }, 20);
  },
};

if (isMainThread) choose(scenarios);
else setTimeout(() => otherHandler(400), 50);

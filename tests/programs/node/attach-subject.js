// Runs with no shim. It prints a line once it is in the state that its argument names.
'use strict';
const { execSync } = require('node:child_process');
const crypto = require('node:crypto');
const fs = require('node:fs');
const http = require('node:http');
const { Worker, isMainThread, parentPort, workerData } = require('node:worker_threads');

const say = (value) => fs.writeSync(1, `${JSON.stringify(value)}\n`);

function holdLoop(ms) {
  const start = performance.now();
  if (isMainThread) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  else while (performance.now() - start < ms); // for a Worker, that would be only waiting
  return performance.now() - start;
}

function spinForever() {
  for (let count = 0; ; count = (count + 1) % 1000); // never ends
}

function readForever(fifo) {
  fs.readFileSync(fifo);
}

function waitForChild() {
  execSync('exec cat', { stdio: ['inherit', 'pipe', 'ignore'] });
}

const hash = (rounds, done) => crypto.pbkdf2('secret', 'salt', rounds, 32, 'sha256', done);

/** Each line of input names one of these, which answers with a line. */
function obey(orders) {
  process.stdin.on('data', (line) => orders[String(line).trim()]());
}

const scenarios = {
  idle() {
    const worker = new Worker(__filename, { workerData: 'obedientWorker' });
    worker.on('message', say);
    let isDue = false;
    setInterval(() => {
      if (isDue) say({ blocked: holdLoop(300) });
      isDue = false;
    }, Number(process.argv[3] ?? 1e9));
    obey({
      block: () => say({ blocked: holdLoop(300) }),
      timer: () => (isDue = true),
      worker: () => worker.postMessage(0),
      setuid: () => say({ user: process.setuid(60001) ?? process.getuid() }),
      ping: () => say({}),
      stat: () => fs.stat(__filename, () => say({})),
      exit: () => process.exit(say({ blocked: holdLoop(300) }) && 0),
      pool() {
        let left = 5;
        const done = () => --left || say({});
        for (let i = 0; i < 4; i++) hash(600_000, done);
        fs.stat(__filename, done);
      },
      clogPool() {
        for (let i = 0; i < 4; i++) fs.open(process.argv[4], 'r', () => {});
        setTimeout(say, 50, {});
      },
      signal() {
        process.on('SIGURG', () => say({ signalled: true }));
        say({ blocked: holdLoop(300) });
      },
    });
  },
  obedientWorker() {
    parentPort.on('message', () => parentPort.postMessage({ blocked: holdLoop(300) }));
    parentPort.postMessage({});
  },
  timer: () => setTimeout(() => spinForever(say({}))),
  immediate: () => setImmediate(() => spinForever(say({}))),
  topLevel: () => spinForever(say({})),
  read: () => setTimeout(() => readForever(process.argv[3], say({}))),
  child: () => setTimeout(() => waitForChild(say({}), setTimeout(say, 0, {}), setInterval(() => {}, 1e9))),
  frozenWorker: () => new Worker(__filename, { workerData: 'timer' }),
  server() {
    const server = http.createServer((request, response) => {
      fs.stat(__filename, (error) => setImmediate(() => response.end(error ? 'failed' : request.url)));
    });
    server.listen(0, '127.0.0.1', () => say({ port: server.address().port }));
  },
};

scenarios[isMainThread ? process.argv[2] : workerData]();

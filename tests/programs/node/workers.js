// Workers that run jobs, serve a socket, or run tests.
'use strict';
const net = require('node:net');
const { Worker, isMainThread } = require('node:worker_threads');
const { choose, compute, print, timed } = require('./timing');

const later = (action) => setTimeout(action, 30);
const rest = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const work = () => print({ blocked: timed(() => compute(120)) });

const inWorker = {
  job: () => later(() => (rest(300), work(), rest(150))),
  server() {
    const server = net.createServer().listen(0, '127.0.0.1', () => later(() => (work(), server.close())));
  },
  tests() {
    require('node:test');
    later(work);
  },
  // As a pool's Worker does, it never comes back to its loop.
  pooled: () =>
    later(() => {
      print();
      for (;;) {
        rest(150);
        compute(70);
      }
    }),
};

if (isMainThread) new Worker(__filename, { argv: process.argv.slice(2) });
else choose(inWorker);

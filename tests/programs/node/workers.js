// Workers that run jobs, serve a socket, or run tests.
'use strict';
const { execFile } = require('node:child_process');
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
  waitingServer() {
    const server = net.createServer().listen(0, '127.0.0.1', () => later(() => (rest(150), server.close())));
  },
  // Neither a child's pipes nor a connection that is over make it serve anything.
  fetches: (port) =>
    execFile('true', () => net.connect(Number(port), '127.0.0.1').resume().on('close', () => later(work))),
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

function start() {
  const server = net.createServer((socket) => socket.end()).unref();
  server.listen(0, '127.0.0.1', () => new Worker(__filename, { argv: [process.argv[2], server.address().port] }));
}

if (isMainThread) start();
else choose(inWorker);

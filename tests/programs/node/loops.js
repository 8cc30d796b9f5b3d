'use strict';
const { execSync } = require('node:child_process');
const cluster = require('node:cluster');
const fs = require('node:fs');
const net = require('node:net');
const { Worker, isMainThread } = require('node:worker_threads');
const { block, choose, print, timed } = require('./timing');

const blockAndPrint = () => print({ blocked: block(300) });
const later = (action) => setTimeout(action, 30);

const scenarios = {
  timer: () => later(blockAndPrint),
  io: () => later(() => fs.stat(__filename, blockAndPrint)),
  immediate: () => later(() => setImmediate(blockAndPrint)),
  close() {
    const server = net.createServer((peer) => peer.resume()).listen(0, '127.0.0.1', () => {
      const socket = net.connect(server.address().port, '127.0.0.1', () => socket.destroy());
      socket.on('close', () => {
        blockAndPrint();
        server.close();
      });
    });
  },
  worker: () => new Worker(__filename, { argv: ['timer'] }),
  // In the very turn in which the Worker's top-level code ran.
  workerImmediate: () => (isMainThread ? new Worker(__filename, { argv: ['workerImmediate'] }) : setImmediate(blockAndPrint)),
  execSync: () => later(() => print({ blocked: timed(() => execSync('sleep 0.3')) })),
  execSyncFirst() {
    print({ blocked: timed(() => execSync('sleep 0.3')) });
    later(() => {});
  },
  importLater() {
    const keepAlive = setInterval(() => {}, 1000);
    later(() => import('./top-level.mjs').then(() => clearInterval(keepAlive)));
  },
  importInLongTimer: () => later(() => (block(15), import('./top-level.mjs'))),
  importAfterWork() {
    fs.stat(__filename, () => (block(15), fs.stat(__filename, () => import('./top-level.mjs'))));
  },
  test: () => require('node:test')('blocks', () => fs.writeSync(2, JSON.stringify({ blocked: block(300) }))),
  revived: () =>
    process.once('beforeExit', () => {
      later(() => {});
      blockAndPrint();
    }),
  exitInStall: () => later(() => process.exit(blockAndPrint() && 0)),
  utilization() {
    let rounds = 0;
    const timer = setInterval(() => {
      block(15);
      if (++rounds < 25) return;
      clearInterval(timer);
      print(performance.eventLoopUtilization());
    }, 40);
  },
  turns() {
    let turns = 0;
    (function next() {
      if (++turns <= 20_000) setImmediate(next);
      else print({ turns: turns - 1 });
    })();
  },
  threeTimers() {
    for (const ms of [10, 25, 50]) setTimeout(() => process.exit(), ms);
  },
  pendingImmediate() {
    setTimeout(() => {}, 60_000);
    setImmediate(() => process.exit());
  },
  cluster() {
    if (cluster.isPrimary) {
      print({ pids: [cluster.fork().process.pid, cluster.fork().process.pid] });
    } else {
      later(() => {
        block(100 * (1 + cluster.worker.id));
        cluster.worker.disconnect();
      });
    }
  },
};
choose(scenarios);

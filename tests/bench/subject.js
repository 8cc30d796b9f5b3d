// The Node programs that the benchmarks measure.
'use strict';
const crypto = require('node:crypto');
const fs = require('node:fs');
const http = require('node:http');
const { Worker } = require('node:worker_threads');
const { choose, cpuMs, print } = require('../programs/node/timing');

function switches() {
  const usage = process.resourceUsage();
  return usage.voluntaryContextSwitches + usage.involuntaryContextSwitches;
}

/** Prints the CPU time and the thread switches of one step, after a warm-up. */
function repeat(count, step) {
  let left = count + count / 10;
  let start;
  (function next() {
    if (left === count) start = { cpu: cpuMs(), switches: switches() };
    if (left-- > 0) step(next);
    else print({ ns: ((cpuMs() - start.cpu) * 1e6) / count, switches: (switches() - start.switches) / count });
  })();
}

// Each line on stdin is answered with the totals so far.
function serve(handle) {
  let requests = 0;
  const server = http.createServer((request, response) => {
    requests++;
    handle(response);
  });
  server.listen(0, '127.0.0.1', () => print({ port: server.address().port }));
  process.stdin.on('data', () => print({ requests, cpuMs: cpuMs(), rss: process.memoryUsage.rss() }));
  process.stdin.on('end', () => process.exit());
}

choose({
  immediates: (count) => repeat(Number(count), setImmediate),
  stats: (count) => repeat(Number(count), (next) => fs.stat('/', next)),
  hello: () => serve((response) => response.end('hello')),
  files: () => serve((response) => fs.readFile(__filename, (error, bytes) => response.end(bytes))),
  // Mostly quick work, with a stall each few seconds and a burst of hashes each ten.
  typical(seconds) {
    const text = JSON.stringify(Array.from({ length: 3e5 }, (_, id) => ({ id })));
    setInterval(() => fs.readFile(__filename, () => {}), 2);
    setInterval(() => JSON.parse(text) && JSON.parse(text), 3000);
    setInterval(() => {
      for (let i = 0; i < 8; i++) crypto.pbkdf2('a', 'b', 1e5, 64, 'sha512', () => {});
    }, 10_000);
    setTimeout(process.exit, seconds * 1000);
  },
  async workers(count) {
    for (let i = 0; i < Number(count); i++) {
      await new Promise((resolve) => new Worker('require("fs").stat("/", () => {})', { eval: true }).on('exit', resolve));
    }
    setTimeout(() => print({ rss: process.memoryUsage.rss() }), 500);
  },
});

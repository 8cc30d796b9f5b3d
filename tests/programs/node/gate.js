// Programs for `uvscope check`. Work is measured in CPU time, so a busy machine does not shorten it.
'use strict';
const crypto = require('node:crypto');
const fs = require('node:fs');
const { block, choose, print } = require('./timing');

const ignore = () => {};
const cell = new Int32Array(new SharedArrayBuffer(4));

/** This thread's own CPU time: process.cpuUsage() would count V8's helpers too. */
const threadCpuMs = () => Number(fs.readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[0]) / 1e6;

function compute(ms) {
  let sum = 0;
  for (const end = threadCpuMs() + ms; threadCpuMs() < end; ) {
    for (let i = 0; i < 1e5; i++) sum += Math.sqrt(i);
  }
  return sum;
}

/** Short bursts of work and a file call every 20 ms, and then `done`. */
function serve(rounds, done = ignore) {
  compute(1);
  fs.stat(__filename, () => setTimeout(() => (rounds > 1 ? serve(rounds - 1, done) : done()), 20));
}

const steps = {
  loadConfig(ms) {
    Atomics.wait(cell, 0, 0, ms); // the known stall
  },
  renderPage(ms) {
    Atomics.wait(cell, 0, 0, ms); // the other stall
  },
  parseBody(ms) {
    Atomics.wait(cell, 0, 0, ms);
  },
  both(ms) {
    steps.loadConfig(2 * ms);
    steps.renderPage(ms);
  },
  compute,
};

/** Runs steps such as "loadConfig:200" in timers, or "renderPage:100:check" in an immediate. */
function perform([step, ...rest]) {
  if (!step) return;
  const [name, ms, phase] = step.split(':');
  const act = () => {
    steps[name](Number(ms));
    setTimeout(perform, 60, rest);
  };
  if (phase === 'check') setImmediate(act);
  else act();
}

/** With `unloadedMs`, it stalls for that long before it listens, and again as it stops. */
function server(unloadedMs = 0) {
  const routes = {
    '/slow': () => steps.renderPage(200),
    '/late': () => setTimeout(steps.parseBody, 5, 400),
    '/crash': () => process.exit(9),
  };
  const web = require('node:http').createServer((request, response) => {
    routes[request.url]?.();
    response.end();
  });
  process.on('SIGTERM', () => {
    steps.loadConfig(Number(unloadedMs));
    setTimeout(process.exit, 20);
  });
  setTimeout(() => {
    steps.renderPage(Number(unloadedMs));
    setTimeout(() => web.listen(0, '127.0.0.1', () => console.log(`listening in ${process.pid}`)), 20);
  }, 20);
}

choose({
  server,
  healthy: (rounds = 10) => setTimeout(serve, 20, Number(rounds)),
  steps: (...list) => setTimeout(serve, 20, 5, () => setTimeout(perform, 20, list)),
  hashes() {
    setTimeout(function login() {
      for (let i = 0; i < 8; i++) crypto.pbkdf2('a', 'b', 100_000, 64, 'sha512', ignore); // the hogs
      const queued = performance.now();
      fs.stat(__filename, () => print({ took: performance.now() - queued }));
    }, 20);
  },
  onlyStartUp: () => block(600),
});

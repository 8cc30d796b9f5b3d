// For the tests of `uvscope attach`, and for its soak.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const readline = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { eventually } = require('../support/live');

const subject = h.script('attach-subject.js');
const nodeIn = (...args) => [h.node, subject, ...args];

/** Skips the file where this user may not trace a process that is not its child. */
function needsPtrace() {
  const yama = '/proc/sys/kernel/yama/ptrace_scope';
  const scope = fs.existsSync(yama) ? Number(fs.readFileSync(yama, 'utf8')) : 0;
  if (scope > (process.getuid() === 0 ? 2 : 0)) h.skipFile(`kernel.yama.ptrace_scope is ${scope}`);
}

// A sanitized shim can only enter a process that has the sanitizer's runtime already.
const runtime = /\S*libasan\S* => (\S+)/.exec(h.run(['ldd', h.shim]).stdout)?.[1];
const preloading = (...libraries) => ({
  LD_PRELOAD: [runtime, ...libraries].filter(Boolean).join(':'),
  ...(runtime && { ASAN_OPTIONS: 'detect_leaks=0' }),
});

const launched = [];

/** Ends every program so far, so that one that spins does not outlive a failed test. */
const endAll = () => launched.splice(0).forEach((child) => child.kill('SIGKILL'));

/** Starts a program with no shim, and waits until it is in position. */
async function launch(command, { env, ...options } = {}) {
  const child = h.start(command, { ...options, env: { ...preloading(), ...env } });
  launched.push(child);
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.next = async () => JSON.parse((await lines.next()).value ?? assert.fail('the program ended'));
  child.order = (word) => (child.stdin.write(`${word}\n`), child.next());
  child.first = await child.next();
  return child;
}

/** Starts `uvscope attach`, behind the command `through` if there is one. */
function startAttach(pid, { args = [], through = [] } = {}) {
  const trace = path.join(h.scratch(), 'trace');
  const command = [...through, h.uvscopePath, 'attach', String(pid), '-o', trace, ...args];
  const tool = h.start(command, { stdio: ['ignore', 'pipe', 'pipe'] });
  launched.push(tool);
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) tool[name].on('data', (data) => (output[name] += data));
  const closed = new Promise((resolve) => tool.on('close', resolve));
  const finished = async () => ({ status: await closed, trace, ...output });
  return {
    tool,
    trace,
    finished,
    says: (pattern) => eventually(() => assert.match(output.stderr, pattern)),
    /** Ends it as Ctrl-C does, unless `signal` is 0, and reads the trace. */
    async stop(signal = 'SIGINT') {
      if (signal) tool.kill(signal);
      const result = await finished();
      assert.equal(result.status, 0, result.stderr);
      return { ...h.view(trace), ...result };
    },
  };
}

/** Resolves once the recording has begun. */
async function attach(pid, options) {
  const attachment = startAttach(pid, options);
  await attachment.says(/recording process/);
  return attachment;
}

/** Checks the stall of a loop that spins. One that rivals for the CPU made is given no culprit. */
function assertSpinning(result, stall) {
  if (stall.cause === 'descheduled') {
    assert.match(h.ctfEvents(result.trace, 'frame').join(), /function = "spinForever"/);
  } else {
    assert.deepEqual([stall.cause, stall.culprit.function], ['cpu', 'spinForever']);
  }
}

/** A block that ends a wait from before the recording is dated by a look of the helper's. */
const assertFirstBlock = (stall, blocked) => h.near(stall.duration_ms, blocked, blocked / 3, 'the stall');

const threadNames = (pid) =>
  fs.readdirSync(`/proc/${pid}/task`).map((tid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/task/${tid}/comm`, 'utf8').trim();
    } catch {
      return 'gone';
    }
  });

/** Resolves once the shim in a process waits for the next attachment. */
const becomesIdle = (pid) => eventually(() => assert.match(threadNames(pid).join(), /uvscope-idle/));

/** Keeps a few requests going to the subject's server, at most `limit` in all. */
function load(port, limit) {
  const agent = new http.Agent({ keepAlive: true });
  const totals = { sent: 0, failed: 0, slowestMs: 0 };
  let isOver = false;
  const ask = (url) =>
    new Promise((resolve) => {
      const request = http.get({ host: '127.0.0.1', port, path: url, agent, timeout: 20_000 }, (response) => {
        let body = '';
        response.on('data', (data) => (body += data)).on('close', () => resolve(body === url));
      });
      request.on('error', () => resolve(false)).on('timeout', () => request.destroy());
    });
  const clients = Array.from({ length: 4 }, async () => {
    while (!isOver && totals.sent < limit) {
      const start = performance.now();
      if (!(await ask(`/${totals.sent++}`))) totals.failed++;
      totals.slowestMs = Math.max(totals.slowestMs, performance.now() - start);
      await sleep(1);
    }
  });
  return async () => {
    isOver = true;
    await Promise.all(clients);
    agent.destroy();
    return totals;
  };
}

/** Attaches for a moment. Returns the pause that the command stated, in ms. */
async function round(pid) {
  const result = await startAttach(pid, { args: ['-q', '--duration', '30ms'] }).finished();
  assert.equal(result.status, 0, result.stderr);
  fs.rmSync(result.trace, { recursive: true });
  return Number(/at most ([\d.]+) ms/.exec(result.stderr)?.[1] ?? 0);
}

/** The mappings that the shim makes for its records, which alone refuse huge pages, in KB. */
function shimMemory(pid) {
  const mappings = fs.readFileSync(`/proc/${pid}/smaps`, 'utf8').split(/^(?=[0-9a-f]+-)/m);
  const ours = mappings.filter((text) => /^VmFlags:.* nr .*nh/m.test(text));
  return ours.reduce((sum, text) => sum + Number(/^Size: +(\d+)/m.exec(text)[1]), 0);
}

module.exports = {
  assertFirstBlock, assertSpinning, attach, becomesIdle, endAll, launch, load, needsPtrace, nodeIn, preloading, round, shimMemory, sleep, startAttach, subject,
  threadNames,
};

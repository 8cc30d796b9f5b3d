// A host that gives up rights, shuts itself in or lives at a limit fares as it would have alone.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { bareAndTraced, culpritsOf, hardened } = require('../support/hardened');
const h = require('../support/harness');

h.needs('prlimit', 'setpriv');
if (process.getuid() !== 0) h.skipFile('changing the user and the root takes root');

const ownTime = { report: ['--own-time'] };
// Its check for leaks needs /proc, and the right to trace the process.
const noLeakCheck = { LSAN_OPTIONS: 'detect_leaks=0' };
const plainOnly = h.unlessSanitized('its runtime has terabytes of addresses, and a thread of its own');

for (const scenario of ['keep-capabilities', 'drop-capabilities']) {
  for (const [mode, env] of [['', {}], [' with LTTng', { UVSCOPE_LTTNG: '1' }]]) {
    test(`${scenario}${mode}: the host runs, and is recorded`, () => {
      const { process } = h.record(hardened(scenario), { ...ownTime, env: { ...noLeakCheck, ...env } });
      assert.deepEqual([culpritsOf(process), process.ended_by], [['guilty_count'], 'exit']);
    });
  }

  test(`${scenario}: the host runs while the shim waits for attach`, () => {
    assert.equal(h.run(hardened(scenario), { env: { ...noLeakCheck, LD_PRELOAD: h.shim, UVSCOPE_START: 'off' } }).status, 0);
  });
}

test('after a change of user, the trace still rotates at its cap', () => {
  const args = ['--detail', 'full', '--max-size', '2MB'];
  const { process, trace } = h.record(hardened('turn-as-nobody'), { ...ownTime, args, env: noLeakCheck });
  const files = fs.readdirSync(path.join(trace, fs.readdirSync(trace).at(-1)));
  assert.deepEqual([files.includes('detail_0'), process.detail_since_ms > 0], [false, true]);
  assert.deepEqual([culpritsOf(process), process.ended_by], [['guilty_count'], 'exit']);
});

for (const scenario of ['jail', 'fork-then-jail']) {
  test(`${scenario}: the trace is where it was asked for, and whole`, () => {
    const jail = h.scratch();
    const { json, self } = h.record(hardened(scenario, jail), { ...ownTime, env: noLeakCheck });
    const process = json.processes.find(({ pid }) => pid === self.pid);
    assert.deepEqual([culpritsOf(process), process.unmeasured], [['guilty_count', 'sleep_ms'], []]);
    assert.deepEqual(fs.readdirSync(jail), []);
  });
}

test('a child that is born in a jail writes nothing there, and says so', h.unlessSanitized('with no /proc, old red zones stay on its stacks'), () => {
  const jail = h.scratch();
  const { stderr } = h.record(hardened('jail-then-fork', jail), { env: noLeakCheck });
  assert.match(stderr, /^uvscope: cannot write a trace .* outside this process's root.*\n$/);
  assert.deepEqual(fs.readdirSync(jail), []);
});

test('a change to the same root is no jail', () => {
  const { json, stderr } = h.record(hardened('jail-then-fork', path.sep));
  assert.deepEqual([json.processes.length, stderr], [2, '']);
});

for (const megabytes of [8, 4]) {
  test(`mlockall under ${megabytes} MB locks the host, and leaves it its room`, plainOnly, () => {
    const { bare, traced, process } = bareAndTraced([`--memlock=${megabytes << 20}`], ['locked']);
    h.near(traced.value, bare.value, 192, 'kilobytes left');
    assert.deepEqual([process.unmeasured, process.loops.flatMap(h.realStalls).length], [[], 1]);
  });
}

for (const [kind, limit, stalls] of [['threads', 8, 0], ['threads', 40, 1], ['fork', 40, 1], ['spawn', 40, 1]]) {
  test(`under a limit of ${limit} processes, ${kind} gets them all`, plainOnly, () => {
    const { bare, traced, process, json, trace } = bareAndTraced([`--nproc=${limit}`], ['all-tasks', kind]);
    assert.deepEqual([bare.value, traced.value], [limit - 1, limit - 1]);
    assert.deepEqual([process.loops.flatMap(h.realStalls).length, json.verdict === 'healthy'], [stalls, false]);
    assert.match(process.unmeasured_because['rest of the run'], /raise the limit on processes/);
    assert.equal(h.uvscope(['check', trace, '--max-stall', '10s']).status, 2);
  });
}

test('start-up that the shim itself cut short is no hang', plainOnly, () => {
  const { json, trace } = bareAndTraced(['--nproc=8'], ['slow-start'], { UVSCOPE_STALL: '1ms' });
  assert.deepEqual([json.verdict, json.findings], ['incomplete', []]);
  assert.equal(h.uvscope(['check', trace, '--max-stall', '1us']).status, 2);
});

test("doctor names the cause when the command's user cannot write", plainOnly, () => {
  const shim = path.join(h.scratch(), 'libuvscope.so');
  fs.copyFileSync(h.shim, shim);
  for (const open of [path.dirname(path.dirname(shim)), path.dirname(shim)]) fs.chmodSync(open, 0o755);
  const asNobody = ['setpriv', '--reuid=65534', 'env', `LD_PRELOAD=${shim}`, h.node, '-e', '0'];
  assert.match(h.uvscope(['doctor', '--', ...asNobody]).stdout, /no {3}can be recorded\n.*cannot write/);
});

test('a queued job takes at most 64 bytes, which are given back', () => {
  const count = 500_000;
  const { self, pool } = h.record(hardened('long-queue', count), { env: { UV_THREADPOOL_SIZE: '1' } });
  assert.equal(pool.jobs, count + 1);
  assert.ok(self.queued <= 64 * count, `${self.queued / count} bytes a job`);
  assert.ok(self.drained <= 3 << 20, `${self.drained} bytes stay`);
});

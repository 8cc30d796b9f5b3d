// However a process starts, forks or ends, it does so as it would have without the shim.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { bare, hostile, lastJson, recordedWhole } = require('../support/hostile');

h.needs('babeltrace2', 'prlimit');

for (const [scenario, processes, jobs] of [
  ['fork', 2, 1],
  ['fork-in-callback', 2, 0],
  ['daemonize', 2, 1],
  ['close-everything', 1, 1],
  ['exec', 2, 1],
  ['failed-exec', 1, 1],
  ['longjmp', 1, 1],
  ['sigwait', 1, 1],
]) {
  test(`${scenario}: the host runs, and is recorded whole`, () => {
    const result = h.record(hostile(scenario));
    assert.deepEqual([result.json.processes.length, result.stderr], [processes, '']);
    recordedWhole(result, jobs);
    if (scenario === 'exec') assert.equal(result.process.ended_by, 'exec');
  });
}

test("with no table of its own, the shim still never writes to the host's descriptors", () => {
  recordedWhole(h.record(hostile('without-close-range', ...hostile('close-everything'))));
});

test('a main thread that calls pthread_exit neither hangs the process nor hides the other threads', () => {
  const { self, json } = h.record(hostile('pthread-exit'));
  assert.deepEqual(self, {});
  assert.equal(json.processes.flatMap(({ loops }) => loops).flatMap(h.realStalls).length, 2);
});

test('a call that needs a single thread works as it would have', () => {
  const result = h.record(hostile('unshare'));
  assert.equal(result.self.error, lastJson(h.run(hostile('unshare')).stdout).error);
  recordedWhole(result);
});

for (const [scenario, signal] of [['abort', 'SIGABRT'], ['kill', 'SIGKILL']]) {
  test(`after ${signal} at most the last 250 ms are missing, and both readers open the trace`, () => {
    const trace = path.join(h.scratch(), 'trace');
    const result = h.run(h.urgent(['prlimit', '--core=0', ...hostile(scenario)]), bare(trace));
    assert.equal(result.signal, signal);
    const { main, process, json } = h.view(trace);
    assert.ok(main.poll.wait_ms >= lastJson(result.stdout).ran - 250, main.poll.wait_ms);
    assert.deepEqual([process.ended_by, json.damage], [null, []]);
    assert.ok(h.ctfEvents(trace, 'heartbeat').length >= 4);
  });
}

test('after SIGKILL in a flood of quick jobs, a job of 250 ms before is in the times', () => {
  const trace = h.scratch();
  assert.equal(h.run(h.urgent(hostile('kill-in-flood')), bare(trace)).signal, 'SIGKILL');
  const { pool, json } = h.view(trace);
  assert.ok(pool.kinds[0].run_ms.max >= 6, pool.kinds[0].run_ms.max);
  assert.deepEqual(json.damage, []);
  assert.ok(h.ctfEvents(trace, 'job_times').length > 0);
});

const needsOptions = h.unlessSanitized('its runtime cannot read its options in a set-uid process');

test('a set-uid process ignores the variables, and is refused by record', needsOptions, (t) => {
  if (process.getuid() !== 0) return h.cannotRun(t, 'making a set-uid program of another user takes root');
  // The loader would ignore LD_PRELOAD, so this program has the shim linked in.
  const folder = h.scratch();
  const program = path.join(folder, 'program');
  const source = path.join(h.root, 'tests/programs/hostile.c');
  const shim = path.join(folder, 'libuvscope.so');
  fs.copyFileSync(h.shim, shim);
  assert.equal(h.run(['cc', '-D_GNU_SOURCE', source, '-Wl,--no-as-needed', shim, '-luv', '-o', program]).status, 0);
  for (const shared of [path.dirname(folder), folder]) fs.chmodSync(shared, 0o777);
  const runIt = () => h.run([program, 'plain'], { cwd: folder, env: { UVSCOPE_DIR: path.join(folder, 'trace') } });
  assert.equal(runIt().status, 0);
  fs.rmSync(path.join(folder, 'trace'), { recursive: true });

  fs.chownSync(program, 65534, 65534);
  fs.chmodSync(program, 0o4755);
  assert.equal(runIt().status, 0);
  assert.deepEqual(fs.readdirSync(folder).sort(), ['libuvscope.so', 'program']);
  assert.match(h.uvscope(['record', '--', program]).stderr, /set-uid.*plain copy/);
});

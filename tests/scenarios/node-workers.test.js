// A job Worker is there to compute, and one in Atomics.wait is waiting.
'use strict';
const assert = require('node:assert/strict');
const { after, test } = require('node:test');
const h = require('../support/harness');
const a = require('./attach-support');

a.needsPtrace();
after(a.endAll);

const subject = (scenario) => [h.node, h.script('workers.js'), scenario];
const workerOf = ({ process }) => process.loops.find(({ role }) => role === 'worker');
const culpritsOf = ({ findings }) => findings.flatMap(({ culprit }) => culprit?.function ?? []);

test("a job Worker's stall is shown, and counts only with --workers", () => {
  const result = h.record(h.urgent(subject('job')));
  const stall = h.onlyStall(workerOf(result));
  h.covers(stall.duration_ms, result.self.blocked);
  assert.deepEqual([workerOf(result).judged, stall.counted, stall.culprit.function, culpritsOf(result)], [false, false, 'compute', []]);
  assert.ok(workerOf(result).poll.wait_ms >= 450);
  assert.match(h.uvscope(['report', '--own-time', result.trace]).stdout, /^healthy[^]*job Worker was busy .* in compute .*--workers/);

  assert.deepEqual(culpritsOf(h.view(result.trace, '--workers')), ['compute']);
  const check = (...args) => h.uvscope(['check', result.trace, '--max-stall', '100ms', ...args]).status;
  assert.deepEqual([check(), check('--workers')], [0, 1]);
});

test('a Worker that has only fetched its input is still a job Worker', () => {
  const result = h.record(h.urgent(subject('fetches')));
  assert.deepEqual([workerOf(result).judged, culpritsOf(result)], [false, []]);
});

for (const [scenario, culprit] of [['server', 'compute'], ['tests', 'compute'], ['waitingServer', 'rest']]) {
  test(`${scenario}: that is no job Worker`, () => {
    const result = h.record(subject(scenario));
    assert.deepEqual([workerOf(result).judged, culpritsOf(result)], [true, [culprit]]);
  });
}

test('after attach, a Worker that never turns its loop is still seen to wait and to run jobs', async () => {
  const child = await a.launch(subject('pooled'));
  const result = await (await a.attach(child.pid, { args: ['--duration', '900ms'] })).stop(0);
  const worker = workerOf(result);
  assert.deepEqual([worker.judged, culpritsOf(result)], [false, []]);
  assert.ok(worker.stalls.some(({ culprit }) => culprit?.function === 'compute'));
  assert.deepEqual(worker.stalls.filter(({ cause }) => cause === 'sync-wait'), []);
  await h.kill(child);
});

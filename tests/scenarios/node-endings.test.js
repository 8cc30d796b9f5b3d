// Nothing falls between the cracks: a dead loop, shutdown, and a death of a full heap.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');

h.needs('mkfifo', 'prlimit');

const subject = (...args) => [h.node, h.script('endings.js'), ...args.map(String)];
const record = (...args) => h.record(h.urgent(subject(...args)));
const kindsOf = ({ findings }) => findings.map(({ kind }) => kind).filter((kind) => kind !== 'descheduled');

for (const scenario of ['beforeExit', 'afterWasm']) {
  test(`${scenario}: code that runs while the loop is dead is a stall`, () => {
    const result = record(scenario);
    const stall = h.onlyStall(result.main);
    h.covers(stall.duration_ms, result.self.blocked);
    assert.deepEqual([stall.phase, stall.counted, kindsOf(result)], ['outside', true, ['blocking']]);
    assert.equal(stall.culprit.file, h.script('timing.js'));
  });
}

for (const scenario of ['natural', 'exit', 'crash']) {
  test(`${scenario}: 'exit' handlers are shown, and not counted`, () => {
    const result = record(scenario, 200);
    const stall = h.onlyStall(result.main);
    h.covers(stall.duration_ms, result.self.blocked);
    assert.deepEqual([stall.phase, stall.counted, kindsOf(result)], ['shutdown', false, []]);
    assert.equal(stall.culprit.file, h.script('timing.js'));
  });
}

test('a stall that ends in process.exit still counts', () => {
  const stalls = h.realStalls(record('stallThenExit').main).sort((a, b) => a.start_ms - b.start_ms);
  assert.deepEqual(stalls.map(({ phase, counted }) => [phase, counted]), [['timers', true], ['shutdown', false]]);
  for (const stall of stalls) h.near(stall.duration_ms, 200, 60);
});

test('so does one in a handler of uncaught errors', () => {
  const { counted, phase } = h.onlyStall(record('handlesError').main);
  assert.deepEqual([counted, phase], [true, 'timers']);
});

test('from 1 s on, shutdown is a finding', () => {
  const result = record('natural', 1020);
  assert.deepEqual([kindsOf(result), result.findings[0].culprit.file], [['slow-exit'], h.script('timing.js')]);
});

test('an exit that waits for a pool job names the job, and not the code that asked to exit', async () => {
  const fifo = path.join(h.scratch(), 'fifo');
  h.run(['mkfifo', fifo]);
  const { child, trace } = await h.preload(subject('hungExit', fifo));
  await sleep(1350);
  await h.kill(child);
  const finding = h.report(trace).findings.find(({ kind }) => kind === 'slow-exit');
  assert.match(finding.summary, /waiting for fs\.open of .*fifo, from openLog .*still going/);
  assert.equal(finding.culprit, null);
});

test('a death of a full heap is a finding, with how the heap and its pauses grew', () => {
  const trace = h.scratch();
  const [node, ...rest] = subject('fullHeap');
  const command = ['prlimit', '--core=0', node, '--max-old-space-size=100', '--max-semi-space-size=1', ...rest];
  assert.equal(h.run(command, { env: { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace } }).signal, 'SIGABRT');
  const { process, main, findings } = h.view(trace);
  assert.deepEqual([process.ended_by, findings[0].kind, findings[0].severity], ['full heap', 'out-of-memory', 'critical']);
  const [first, last] = [main.heap[0], main.heap.at(-1)];
  h.near(last.limit_bytes / 2 ** 20, 103, 3, 'the limit');
  assert.ok(first.used_bytes < last.limit_bytes * 0.7 && last.used_bytes > last.limit_bytes * 0.8, JSON.stringify(main.heap));
  assert.ok(last.pauses_ms > first.pauses_ms);
  assert.match(findings[0].details.at(-1), /MB in use at .* in collections/);
});

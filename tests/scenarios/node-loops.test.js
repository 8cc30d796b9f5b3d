'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

const loops = (scenario) => h.record([h.node, h.script('loops.js'), scenario]);
const loopsOf = ({ process }, role) => process.loops.filter((loop) => loop.role === role);

for (const [scenario, role, phase] of [
  ['timer', 'main', 'timers'],
  ['io', 'main', 'poll'],
  ['immediate', 'main', 'check'],
  ['close', 'main', 'close'],
  ['worker', 'worker', 'timers'],
  ['workerImmediate', 'worker', 'check'],
  ['execSync', 'main', 'timers'],
  ['importLater', 'main', null],
  ['revived', 'main', 'outside'],
  ['exitInStall', 'main', 'timers'],
]) {
  test(`a block in ${scenario} is one stall, of the right length, phase and loop`, () => {
    const result = loops(scenario);
    assert.equal(loopsOf(result, 'main').length, 1);
    const stall = h.onlyStall(loopsOf(result, role)[0]);
    h.covers(stall.duration_ms, result.self.blocked);
    assert.deepEqual([stall.phase, stall.finished], [phase ?? stall.phase, true]);
    assert.equal(result.process.loops.flatMap(h.realStalls).length, 1);
    assert.deepEqual(result.process.unmeasured, []);
  });
}

test('an import that a long timer began is not start-up', () => {
  const { main, self } = loops('importInLongTimer');
  assert.ok(h.onlyStall(main).duration_ms >= self.blocked);
});

test("execSync's wait is not idle time", () => {
  const result = loops('execSync');
  assert.ok(result.main.poll.wait_ms < result.self.blocked / 2, result.main.poll.wait_ms);
  assert.equal(loopsOf(result, 'nested').length, 1);
});

const inWorker = (file, options = '') =>
  ['-e', `new (require('node:worker_threads').Worker)(${JSON.stringify(file)}, {${options}})`];
const spaced = h.scratch({
  'an app/preload.js': '',
  'an app/alone.mjs': `import timing from ${JSON.stringify(h.script('timing.js'))};
    timing.print({ blocked: timing.block(300) });`,
  'an app/main.mjs': `import ${JSON.stringify(h.script('top-level.mjs'))};`,
});

for (const [name, role, args] of [
  ['CommonJS', 'main', [h.script('top-level.js')]],
  ['an ES module', 'main', [h.script('top-level.mjs')]],
  ['an ES module after a preload', 'main', ['-r', `${spaced}/an app/preload.js`, `${spaced}/an app/main.mjs`]],
  ['an ES module after --import', 'main', ['--import', `${spaced}/an app/preload.js`, h.script('top-level.mjs')]],
  ['an ES module that leaves the loop dead', 'main', [`${spaced}/an app/alone.mjs`]],
  ['an import() that start-up began', 'main', ['-e', `import(${JSON.stringify(h.script('top-level.mjs'))})`]],
  ['an import() after a little work', 'main', [h.script('loops.js'), 'importAfterWork']],
  ['execSync', 'main', [h.script('loops.js'), 'execSyncFirst']],
  ['a Worker', 'worker', inWorker(h.script('top-level.js'))],
  ['a Worker that is an ES module', 'worker', inWorker(h.script('top-level.mjs'))],
  ['a Worker after a preload', 'worker', ['-r', `${spaced}/an app/preload.js`, ...inWorker(h.script('top-level.mjs'))]],
  ['a Worker given as text', 'worker', inWorker(`require(${JSON.stringify(h.script('top-level.js'))})`, 'eval: true')],
]) {
  test(`a top-level block in ${name} is start-up, and counts only with --startup`, () => {
    const result = h.record([h.node, ...args]);
    const [loop] = loopsOf(result, role);
    assert.equal(loop.stalls[0]?.phase, 'startup');
    assert.ok(loop.stalls[0].duration_ms >= result.self.blocked);
    assert.deepEqual(result.process.loops.flatMap(h.realStalls), []);
    assert.ok(loop.lag_ms.max < 100);
    assert.ok(result.findings.every(({ severity }) => severity === 'watch'));

    const counted = h.view(result.trace, '--startup', '--workers');
    assert.equal(loopsOf(counted, role)[0].lag_ms.max, loop.stalls[0].duration_ms);
    assert.ok(counted.findings.some(({ severity }) => severity !== 'watch'));
  });
}

const loadsTest = `import(${JSON.stringify(h.script('loops.js'))});`;
const testFiles = h.scratch({ 'module.mjs': loadsTest.replace(/[()]/g, ' '), 'later.js': loadsTest });

for (const file of [h.script('loops.js'), `${testFiles}/module.mjs`, `${testFiles}/later.js`]) {
  test(`the body of a synchronous test is never start-up: ${path.basename(file)}`, () => {
    const { main, stderr } = h.record([h.node, file, 'test']);
    const stall = main.stalls.find(({ culprit }) => culprit?.function === 'block');
    assert.ok(stall.counted && stall.phase !== 'startup' && stall.duration_ms >= JSON.parse(stderr).blocked);
  });
}

test('utilization agrees with eventLoopUtilization', () => {
  const { self, main } = loops('utilization');
  h.near(main.utilization, self.utilization, 0.02);
  h.near(main.poll.wait_ms, self.idle, 0.01 * self.idle + 2);
});

test("turns agree with the program's own count", () => {
  const { self, main } = loops('turns');
  // Node turns the loop once or twice more as it shuts down.
  assert.ok(main.turns >= self.turns && main.turns <= self.turns + 4, main.turns);
  assert.equal(main.poll.calls, main.turns);
});

test('the poll timeout is at most 10 for timers of 10, 25 and 50 ms; the probe is no poll', () => {
  const { poll } = loops('threeTimers').main;
  assert.equal(poll.timeout.infinite, 0);
  assert.ok(poll.finite_timeout_ms.max <= 10 && poll.calls <= 4, JSON.stringify(poll));
  assert.ok(loops('timer').main.poll.timeout.finite >= 1);
});

test('the poll timeout is 0 with a pending setImmediate', () => {
  const { poll } = loops('pendingImmediate').main;
  assert.deepEqual(poll.timeout, { zero: poll.calls, finite: 0, infinite: 0 });
  assert.ok(poll.calls >= 1);
});

test('each process of a cluster has its own identity', () => {
  const { self, json, process: primary } = loops('cluster');
  const workers = self.pids.map((pid) => json.processes.find((entry) => entry.pid === pid));
  assert.equal(json.processes.length, 3);
  assert.deepEqual(workers.map((worker) => worker.parent_pid), [primary.pid, primary.pid]);
  h.covers(h.onlyStall(workers[0].loops[0]).duration_ms, 200);
  h.covers(h.onlyStall(workers[1].loops[0]).duration_ms, 300);
});

test('npm start is followed through its shell, which leaves nothing', () => {
  const start = `"${h.node}" "${h.script('loops.js')}" timer secret-argument`;
  const cwd = h.scratch({ 'package.json': JSON.stringify({ scripts: { start } }) });
  const { json, self, trace } = h.record(['npm', '--no-update-notifier', 'start'], { cwd });
  assert.deepEqual(json.processes.map(({ program }) => path.basename(program)), ['node', 'node']);
  assert.equal(json.processes[1].script, h.script('loops.js'));
  h.covers(h.onlyStall(json.processes[1].loops[0]).duration_ms, self.blocked);
  assert.equal(fs.readdirSync(trace).length, 2);
  assert.equal(h.run(['grep', '-r', 'secret-argument', trace]).status, 1);
});

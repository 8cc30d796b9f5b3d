// The limits that docs/numbers.md states, each overrun under a cap on memory and CPU time.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('prlimit');

/** Writes a trace with `count` of a thing, and returns a way to run a verb on it within `megabytes`. */
function flood(t, thing, count, megabytes) {
  const trace = h.scratch();
  t.after(() => fs.rmSync(trace, { recursive: true }));
  assert.equal(h.run([h.program('flood'), trace, thing, String(count)]).status, 0);
  return (status, ...args) => {
    const result = h.run(h.capped([h.uvscopePath, ...args, trace], megabytes));
    assert.equal(result.status, status, `${result.signal} ${result.stderr}`);
    return result.stdout;
  };
}

const processOf = (uvscope) => JSON.parse(uvscope(0, 'report', '--json')).processes[0];

test('of 20,000 stalls with as many culprits, the 100 longest are listed and all count', (t) => {
  const { processes, findings } = JSON.parse(flood(t, 'stalls', 20_000)(0, 'report', '--json'));
  const [main] = processes[0].loops;
  assert.deepEqual([main.stalls.length, main.stalls[0].culprit.function], [100, 'function20000']);
  h.near(main.phases_ms.check, 20_000 * 70, 20);
  assert.ok(findings.length <= 4096 + 2, `${findings.length} findings`);
});

test('a stall with a million samples keeps its culprit', (t) => {
  const [stall] = processOf(flood(t, 'samples', 1e6, 16)).loops[0].stalls;
  assert.deepEqual([stall.duration_ms, stall.culprit.function], [1e6, 'function1']);
});

test('past 4,096 loops at once the rest are one, and no turn is lost', (t) => {
  const uvscope = flood(t, 'loops-at-once', 100_000);
  const { loops, unmeasured } = processOf(uvscope);
  assert.deepEqual([loops.length, unmeasured], [4096 + 1, ['threads']]);
  assert.equal(loops.reduce((sum, { turns }) => sum + turns, 0), 100_000 + 1);
  uvscope(2, 'check', '--max-stall', '1s');
});

test('past 50,000 loops in all, the gate cannot judge', (t) => {
  assert.match(flood(t, 'loops', 120_000, 128)(2, 'check', '--max-stall', '1s'), /too many loops/);
});

test('of a million slow jobs all count, and the worst wait is kept', (t) => {
  const { pool } = processOf(flood(t, 'slow-jobs', 1e6, 96));
  assert.deepEqual([pool.jobs, pool.kinds[0].wait_ms.max, pool.starved[0].wait_ms], [1e6, 1000, 1000]);
});

test('of 200,000 queued jobs a few are listed, and the depth counts all', (t) => {
  const { pool } = processOf(flood(t, 'queued-jobs', 200_000, 16));
  assert.deepEqual([pool.max_depth, pool.unfinished.length], [200_000, 4096]);
});

test('100,000 kinds of job lose no job', (t) => {
  const { pool } = processOf(flood(t, 'kinds', 100_000, 16));
  assert.deepEqual([pool.jobs, pool.kinds.length], [100_000, 256]);
});

test('a name is cut at 1,023 bytes', () => {
  const code = `function ${'n'.repeat(5000)}() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200); }
    setTimeout(${'n'.repeat(5000)}, 20);`;
  const { main } = h.record([h.node, path.join(h.scratch({ 'app.js': code }), 'app.js')]);
  assert.match(h.onlyStall(main).culprit.function, /^n{100,1023}(?!n)/);
});

// Node runs under the shim as it does without it.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');

for (const flag of ['--use-largepages=on', '--jitless']) {
  test(`${flag}: stalls, culprits and jobs are all there`, () => {
    const { main } = h.record([h.node, flag, h.script('culprits.js'), 'atomics']);
    assert.deepEqual([h.onlyStall(main).phase, h.onlyStall(main).culprit.function], ['timers', 'guiltyWait']);
    assert.equal(h.record([h.node, flag, h.script('pool.js'), 'stats', '50']).pool.jobs, 50);
  });
}

test('a pool of 1024 workers', () => {
  const { pool } = h.record([h.node, h.script('pool.js'), 'stats', '5000'], { env: { UV_THREADPOOL_SIZE: '1024' } });
  assert.deepEqual([pool.size, pool.jobs], [1024, 5000]);
});

test('with io_uring, file calls are counted or listed as unmeasured', () => {
  const { pool, process } = h.record([h.node, h.script('pool.js'), 'stats', '50'], { env: { UV_USE_IO_URING: '1' } });
  assert.ok(pool.jobs === 50 || process.unmeasured.includes('io_uring'), `${pool.jobs} jobs`);
});

test('exit while Workers and jobs run', () => {
  const code = `const { Worker } = require('worker_threads');
    const busy = "require('crypto').pbkdf2('a', 'b', 1e5, 8, 'sha1', () => {}); (function f() { require('fs').stat('/', f); })()";
    for (const work of [busy, busy, 'for (;;);']) new Worker(work, { eval: true });
    eval(busy);
    setTimeout(() => process.exit(5), 300);`;
  for (let round = 0; round < 3; round++) {
    const trace = `${h.scratch()}/trace`;
    const result = h.uvscope(['record', '-q', '-o', trace, h.node, '-e', code]);
    assert.deepEqual([result.status, result.stderr], [5, '']);
    assert.equal(h.view(trace).process.ended_by, 'exit');
  }
});

test('the program sees the same descriptors, output and exit status', () => {
  const code = `setTimeout(() => {
    console.log(require('fs').readdirSync('/proc/self/fd').length, require('fs').openSync('/'));
    throw new Error('thrown');
  }, 250)`;
  const outcome = ({ status, stdout, stderr }) => ({ status, stdout, stderr });
  const traced = h.uvscope(['record', '-q', '-o', `${h.scratch()}/trace`, h.node, '-e', code]);
  assert.deepEqual(outcome(traced), outcome(h.run([h.node, '-e', code])));
});

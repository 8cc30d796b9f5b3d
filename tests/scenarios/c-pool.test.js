'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');

const pool = (scenario, size = 4, name = 'pool') =>
  h.record([h.program(name), scenario], { env: { UV_THREADPOOL_SIZE: String(size) } });

function predictedWait({ pool: { what_if: whatIf } }, size) {
  const { kinds } = whatIf.find((entry) => entry.size === size);
  return kinds.find(({ kind }) => kind === 'sleep_short').max_wait_ms;
}

for (const name of ['pool', 'pool-static']) {
  test(`${name}: a job behind eight of 200 ms waits 350 ms with 4 workers, 150 ms with 8`, () => {
    const runs = { 4: pool('behind-sleepers', 4, name), 8: pool('behind-sleepers', 8, name) };
    for (const [size, ideal] of [[4, 350], [8, 150]]) {
      const { self, pool: measured } = runs[size];
      const victim = h.kindOf(measured, 'sleep_short');
      h.near(self.wait, ideal, 50, "the program's own wait");
      h.near(victim.wait_ms.max, self.wait, 2);
      h.near(victim.run_ms.max, self.run, 2);
      assert.deepEqual([measured.size, measured.jobs], [size, 9]);
      const starved = measured.starved.find(({ kind }) => kind === 'sleep_short');
      assert.equal(starved.reason, 'workers-busy');
      assert.deepEqual(starved.behind.map(({ kind, share }) => [kind, share]), [['sleep_long', 1]]);
    }
    assert.ok(runs[4].pool.max_depth >= 5 && runs[4].pool.max_depth <= 8);
    h.near(predictedWait(runs[4], 8), runs[8].self.wait, 0.15 * runs[8].self.wait, 'prediction');
    assert.equal(runs[4].pool.recommended_size, 9);
    assert.match(runs[4].findings[0].advice, /UV_THREADPOOL_SIZE=9/);
  });

  test(`${name}: file, DNS and random jobs are each counted once`, () => {
    const { kinds } = h.record([h.program(name), 'every-kind'], { env: { UV_USE_IO_URING: '0' } }).pool;
    assert.deepEqual(Object.fromEntries(kinds.map(({ kind, jobs }) => [kind, jobs])), {
      'fs.stat': 500,
      'dns.lookup': 1,
      'dns.lookupService': 1,
      random: 1,
    });
  });
}

test('for jobs that fill the cores, the prediction holds and the advice is a limit', () => {
  const onOneCore = (size) =>
    h.record(h.urgent(['taskset', '-c', h.firstCpu, h.program('pool'), 'behind-computers']), {
      env: { UV_THREADPOOL_SIZE: String(size) },
    });
  const small = onOneCore(4);
  assert.deepEqual([small.pool.cpu_bound, small.pool.recommended_size], [true, null]);
  assert.match(
    small.findings[0].advice,
    /with 9, not at all\. The compute_long jobs would finish no sooner.*Limit the concurrency of compute_long/,
  );
  // Each run gets its own part of a busy machine, so waits are compared as parts of the whole run.
  const large = onOneCore(8);
  const length = ({ main }) => main.time_ms;
  const rerun = large.self.wait / length(large);
  h.near(predictedWait(small, 8) / length(small), rerun, 0.15 * rerun, 'prediction');
});

test('look-ups among other jobs wait in the what-if as they do in a larger pool', () => {
  const runAt = (size) => h.record(h.urgent([h.program('pool'), 'look-ups']), { env: { UV_THREADPOOL_SIZE: size } });
  const { kinds } = runAt('4').pool.what_if.find(({ size }) => size === 8);
  const { wait } = runAt('8').self;
  h.near(kinds.find(({ kind }) => kind === 'dns.lookup').max_wait_ms, wait, 0.3 * wait, 'prediction');
});

test('a wait beside a free worker is not laid to the pool, and one behind busy workers is', () => {
  const ofPool = ({ findings }) => findings.filter(({ summary }) => summary.startsWith('Thread pool'));
  const late = pool('late-worker', 1);
  assert.equal(ofPool(late)[0].kind, 'descheduled');
  assert.match(ofPool(late)[0].advice, /The pool had room/);
  assert.deepEqual(ofPool(h.view(late.trace, '--own-time')), []);
  assert.match(ofPool(h.view(pool('behind-sleepers').trace, '--own-time'))[0].advice, /sleep_long jobs would finish sooner too/);
});

test('cancelled jobs are counted as such', () => {
  const { self, pool: measured } = pool('cancel');
  const kind = h.kindOf(measured, 'sleep_long');
  assert.deepEqual([self.cancelled, kind.cancelled, kind.jobs, measured.jobs], [2, 2, 8, 8]);
  assert.deepEqual(measured.unfinished, []);
});

test('a late delivery is laid to the loop, not to the pool', () => {
  const { self, pool: measured, findings, trace } = pool('late-delivery');
  h.near(h.kindOf(measured, 'sleep_short').delivery_ms.max, self.delivery, 2);
  assert.deepEqual(measured.starved, []);
  assert.ok(findings.every(({ kind }) => !kind.startsWith('pool')));
  assert.match(h.uvscope(['report', trace]).stdout, /that is the loop, not the pool/);
});

test('a queue that only grows is called out', () => {
  const { pool: measured, findings } = pool('growing-queue');
  assert.equal(measured.growing, true);
  assert.ok(measured.unfinished.filter(({ state }) => state === 'queued').length > 100);
  assert.match(findings[0].details.join('\n'), /the queue only grew/);
  assert.equal(pool('behind-sleepers').pool.growing, false);
});

'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');

const loops = (scenario, options) => h.record([h.program('loops'), scenario], options);

for (const name of ['phases', 'phases-static']) {
  test(`${name}: each callback's time is in its phase, and the loop has no extra handle`, () => {
    const { self, main, process } = h.record([h.program(name)]);
    for (const [phase, slept] of Object.entries(self.phases)) {
      h.near(main.phases_ms[phase], slept + 3, 4, phase);
    }
    assert.deepEqual([self.handles, self.closed], [6, 0]);
    assert.deepEqual(process.unmeasured, []);
  });
}

test('with no symbols at all, stalls are measured and the rest is unmeasured, not zero', () => {
  const { self, main, process, pool } = h.record([h.program('phases-stripped')]);
  assert.deepEqual(process.unmeasured, ['phases', 'turns', 'pool']);
  assert.deepEqual([main.phases_ms.timers, main.turns, pool.jobs], [null, null, null]);
  const { timers, pending, idle, prepare } = self.phases;
  const stall = main.stalls.find(({ duration_ms: ms }) => ms < timers + pending + idle + prepare);
  h.near(stall.duration_ms, timers + pending / 2 + idle + prepare, 15);
  assert.equal(stall.phase, null);
});

test('with timers due in 10, 25 and 50 ms the poll timeout is 10', () => {
  const { self, main } = loops('three-timers');
  assert.deepEqual(main.poll.timeout, { zero: 0, finite: 1, infinite: 0 });
  assert.deepEqual(main.poll.woken_by, { event: 0, timeout: 1, signal: 0 });
  // The program's clock may tick between starting the timers and the poll.
  const asked = main.poll.finite_timeout_ms.max;
  assert.ok(asked <= 10 && asked >= 10 - (self.elapsed - Math.floor(main.poll.wait_ms)), asked);
  assert.ok(main.poll.wait_ms >= asked);
});

test('with an active idle handle every timeout is 0, and every turn is counted', () => {
  const { self, main } = loops('idle-handle');
  assert.deepEqual([main.turns, main.poll.calls], [self.turns, self.turns]);
  assert.deepEqual(main.poll.timeout, { zero: self.turns, finite: 0, infinite: 0 });
  assert.deepEqual([main.utilization, main.poll.wait_ms], [1, 0]);
});

test('with only a socket the timeout is infinite', () => {
  const { self, main } = loops('only-socket');
  assert.deepEqual(main.poll.timeout, { zero: 0, finite: 0, infinite: 1 });
  assert.deepEqual(main.poll.woken_by, { event: 1, timeout: 0, signal: 0 });
  h.near(main.poll.wait_ms, self.waited, 10);
});

test('a poll that a signal interrupts is still one poll', () => {
  const { main } = loops('interrupted');
  assert.equal(main.poll.calls, 1);
  assert.deepEqual(main.poll.woken_by, { event: 0, timeout: 0, signal: 1 });
});

test('one 200 ms block in 1 s: lag max 200 ms, p99 190 ms, saturation 19%', () => {
  const { self, main, findings, trace } = loops('one-block');
  h.near(main.lag_ms.max, self.blocked, 3);
  h.near(main.lag_ms.p99, self.blocked - self.total / 100, 3);
  h.near(main.saturation, (self.blocked - 10) / self.total, 0.005);
  h.near(main.utilization, self.blocked / self.total, 0.005);
  h.near(main.timer_lateness_ms.max, self.late, 1);
  assert.deepEqual([findings[0].kind, findings[0].severity], ['blocking', 'bad']);

  const { start_ms: start, duration_ms: duration } = h.onlyStall(main);
  assert.equal(h.realStalls(h.view(trace, '--to', `${start - 5}ms`).main).length, 0);
  assert.equal(h.realStalls(h.view(trace, '--from', `${start + duration + 5}ms`).main).length, 0);
  assert.equal(h.realStalls(h.view(trace, '--from', `${start - 5}ms`).main).length, 1);
  assert.equal(h.view(trace, '--stall', '900ms').main.stalls.length, 0);
});

test('time between uv_run calls is phase outside, only while the loop is alive', () => {
  const { self, main } = loops('between-runs');
  const stall = h.onlyStall(main);
  assert.equal(stall.phase, 'outside');
  h.covers(stall.duration_ms, self.blocked);
});

test('a nested loop is part of the callback, or of the start-up, that ran it', () => {
  const { self, main, process } = loops('nested');
  assert.deepEqual(new Set(process.loops.slice(1).map(({ role }) => role)), new Set(['nested']));
  const stall = h.onlyStall(main);
  assert.equal(stall.phase, 'timers');
  h.covers(stall.duration_ms, self.blocked);
  h.covers(main.startup_ms, self.setup, 'start-up');
});

test('a first loop that stalls is not taken for set-up', () => {
  const { self, main } = loops('one-after-another');
  h.covers(h.onlyStall(main).duration_ms, self.blocked);
});

test('a loop on another thread has its own identity', () => {
  const { self, process } = loops('on-another-thread');
  const [worker, ...others] = process.loops.filter(({ role }) => role !== 'internal');
  assert.deepEqual([worker.role, others], ['worker', []]);
  assert.notEqual(worker.tid, process.pid);
  h.covers(h.onlyStall(worker).duration_ms, self.blocked);
});

test('a hang before the first uv_run is an unfinished stall of the main loop', async () => {
  const { child, trace } = await h.preload([h.program('loops-static'), 'hang-first']);
  await sleep(700);
  await h.kill(child);
  const { main, findings } = h.view(trace);
  const [stall] = main.stalls;
  assert.deepEqual([stall.phase, stall.finished, stall.cause], ['startup', false, 'sync-wait']);
  assert.ok(stall.duration_ms >= 450, stall.duration_ms);
  assert.equal(findings[0].kind, 'blocking');
});

test('a blocking C callback is named by function, file and line', () => {
  const source = path.join(h.root, 'tests/programs/loops.c');
  for (const name of ['loops', 'loops-static']) {
    const { culprit, cause } = h.onlyStall(h.record([h.program(name), 'compute'], { report: ['--own-time'] }).main);
    assert.deepEqual([cause, culprit.function, culprit.file], ['cpu', 'crunch', source]);
    h.near(culprit.line, h.lineOf(source, 'the hot line'), 1, 'line');
  }
});

test('a spin names the descriptor or the callback behind it; moving data is no spin', () => {
  const spinOf = ({ findings }) => findings.find(({ kind }) => kind === 'spin');
  const onDescriptor = loops('spin-on-descriptor');
  assert.equal(onDescriptor.main.poll.timeout.zero <= 1, true);
  assert.match(spinOf(onDescriptor).summary, RegExp(`descriptor ${onDescriptor.self.descriptor} .socket`));
  const inPoll = loops('spin-in-poll');
  assert.match(spinOf(inPoll).summary, RegExp(`descriptor ${inPoll.self.descriptor} .closed`));
  assert.equal(spinOf(inPoll).culprit, null);
  assert.equal(spinOf(loops('spin-on-idle')).culprit.function, 'ask_again');
  assert.equal(spinOf(loops('busy-with-datagrams')), undefined);
});

// The hook that macOS uses, on Linux, under a real libuv whose polls go to a scripted kqueue.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');
const { assertPhases, built, recordWith } = require('./support');

for (const [call, env] of [['kevent', {}], ['kevent64', { USE_KEVENT64: '1' }]]) {
  const record = (name, ...args) =>
    recordWith(built('libuvscope_kevent.so'), [built(`kevent-${name}`), ...args], env);

  test(`${call}: a null timeout is infinite`, () => {
    const { self, main } = record('loops', 'only-socket');
    assert.deepEqual(main.poll.timeout, { zero: 0, finite: 0, infinite: 1 });
    assert.deepEqual(main.poll.woken_by, { event: 1, timeout: 0, signal: 0 });
    assert.ok(main.poll.wait_ms > self.waited / 2 && main.poll.wait_ms <= self.waited);
  });

  test(`${call}: a zero timeout is no wait, and every turn is counted`, () => {
    const { self, main } = record('loops', 'idle-handle');
    assert.deepEqual(main.poll.timeout, { zero: self.turns, finite: 0, infinite: 0 });
    assert.deepEqual([main.turns, main.utilization, main.poll.wait_ms], [self.turns, 1, 0]);
  });

  test(`${call}: a poll that a signal interrupts keeps its errno, and is one poll`, () => {
    const { main } = record('loops', 'interrupted');
    assert.deepEqual([main.poll.calls, main.poll.woken_by.signal], [1, 1]);
  });

  // With no symbols, the hook on kevent is all that there is.
  for (const program of ['rules', 'stripped']) {
    test(`${call}, ${program}: a timeout has seconds and nanoseconds, and follows a probe`, () => {
      const { self, main } = record(program, 'long-timeout');
      assert.equal(main.poll.timeout.finite, 1);
      h.near(main.poll.finite_timeout_ms.max, 7750, 150, 'the timeout');
      h.near(main.poll.wait_ms, self.waited, 10, 'the wait');
    });
  }

  test(`${call}: changes, receipts and other queues are no polls, and split no stall`, () => {
    const { self, main } = record('rules', 'not-polls');
    const stall = h.onlyStall(main);
    h.covers(stall.duration_ms, self.blocked);
    assert.deepEqual([stall.phase, main.poll.wait_ms], ['timers', 0]);
  });

  test(`${call}: each callback's time is in its phase`, () => {
    const recorded = record('phases');
    assertPhases(recorded);
    assert.deepEqual(recorded.process.unmeasured, ['run queue', 'spin']);
  });
}

test('what macOS cannot measure is told, and keeps neither the report nor the gate from judging', () => {
  const { trace } = recordWith(built('libuvscope_kevent.so'), [built('kevent-loops'), 'only-socket']);
  const { stdout } = h.uvscope(['report', trace]);
  assert.match(stdout, /Unmeasured: run queue/);
  assert.doesNotMatch(stdout, /INCOMPLETE/);
  assert.equal(h.uvscope(['check', trace, '--max-stall', '10s']).status, 0);
});

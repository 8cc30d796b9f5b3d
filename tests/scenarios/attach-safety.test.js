// The programs check their own sleeps and registers, and exit with 99 if any was disturbed.
'use strict';
const assert = require('node:assert/strict');
const { after, describe, test } = require('node:test');
const h = require('../support/harness');
const a = require('./attach-support');

a.needsPtrace();
after(a.endAll);
const WAIT_MS = 1500;

/** Launches a scenario, and attaches when it is well into its wait. */
async function attachTo(program, scenario) {
  const child = await a.launch([h.program(program), scenario]);
  await a.sleep(400);
  return { child, attachment: await a.attach(child.pid) };
}

// A wait that was started over would be 400 ms longer.
const assertOnTime = (waited) => assert.ok(waited > WAIT_MS - 2 && waited < WAIT_MS + 350, `waited ${waited}`);

describe('no wait is disturbed', { concurrency: true }, () => {
  for (const program of ['attach', 'attach-static']) {
    test(`${program}: the only thread is asleep in a callback`, async () => {
      const { child, attachment } = await attachTo(program, 'asleep');
      assertOnTime((await child.next()).waited);
      const stall = h.onlyStall((await attachment.stop(0)).main);
      assert.deepEqual([stall.phase, stall.cause, stall.culprit.function], ['timers', 'sync-wait', 'sleep_ms']);
    });

    test(`${program}: the only thread waits for a timer`, async () => {
      const { child, attachment } = await attachTo(program, 'waiting');
      const self = await child.next();
      assertOnTime(self.waited);
      const stall = h.onlyStall((await attachment.stop()).main);
      a.assertFirstBlock(stall, self.blocked);
      assert.equal(stall.phase, 'timers');
      await h.kill(child);
    });
  }

  test('threads in calls that a stop would end are left alone', async () => {
    const { child, attachment } = await attachTo('attach', 'sleepers');
    assert.deepEqual(await child.next(), { undisturbed: 1 });
    await attachment.stop(0);
  });

  test('with no other thread, it gives up and says why', async () => {
    const child = await a.launch([h.program('attach'), 'untouchable']);
    const result = await a.startAttach(child.pid).finished();
    assert.equal(result.status, 2);
    assert.match(result.stderr, /no safe moment.*system call.*UVSCOPE_START=off/);
    assert.deepEqual(await child.next(), { undisturbed: 1 });
  });
});

test('a running thread keeps its registers, its red zone and errno', async () => {
  const child = await a.launch([h.program('attach'), 'computing']);
  const attachment = await a.attach(child.pid);
  await a.sleep(200);
  child.kill('SIGUSR1');
  assert.deepEqual(await child.next(), { intact: 1 });
  assert.equal(h.onlyStall((await attachment.stop(0)).main).phase, 'idle');
});

test('a handle that was started before has its phase', async () => {
  const child = await a.launch([h.program('attach'), 'old-handle']);
  const attachment = await a.attach(child.pid);
  await a.sleep(100);
  child.kill('SIGUSR1');
  const self = await child.next();
  const stall = h.onlyStall((await attachment.stop()).main);
  h.covers(stall.duration_ms, self.blocked);
  assert.equal(stall.phase, 'check');
  await h.kill(child);
});

test('a stripped program with libuv built in shows its polls, each time', async () => {
  const stripped = `${h.scratch()}/stripped`;
  h.run(['strip', '-o', stripped, h.program('attach-static')]);
  const child = await a.launch([stripped, 'old-handle']);
  for (let round = 0; round < 2; round++) {
    const attachment = await a.attach(child.pid);
    await a.sleep(100);
    child.kill('SIGUSR1');
    const self = await child.next();
    const result = await attachment.stop();
    h.covers(h.onlyStall(result.main).duration_ms, self.blocked);
    assert.ok(result.process.unmeasured.includes('phases'));
  }
  await h.kill(child);
});

test('a thread that lives in malloc, dlopen and hooked functions survives, as does a killed attach', async () => {
  for (let round = 0; round < 6; round++) {
    const child = await a.launch([h.program('attach'), 'churning']);
    if (round % 2) {
      const doomed = a.startAttach(child.pid);
      await a.sleep(round * 6);
      await h.kill(doomed.tool);
    } else {
      await a.round(child.pid);
    }
    child.kill('SIGUSR1');
    assert.deepEqual(await child.exited, [0, null]);
  }
});

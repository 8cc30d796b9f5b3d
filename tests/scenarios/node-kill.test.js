// However a process dies, its last stall is in the trace.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');

h.needs('mkfifo', 'babeltrace2');

const start = (...args) => h.preload(h.urgent([h.node, h.script('family.js'), ...args]));
const now = () => Number(process.hrtime.bigint()) / 1e6;

for (const signal of ['SIGTERM', 'SIGKILL']) {
  test(`a stall just before ${signal} is whole, is told once, and has its culprit`, async () => {
    const { child, trace, output } = await start('stallAndLive');
    await h.kill(child, signal);
    assert.equal(child.signalCode, signal);
    const stall = h.onlyStall(h.view(trace).main);
    h.covers(stall.duration_ms, JSON.parse(output).blocked);
    assert.equal(stall.culprit.function, 'block');
    assert.equal(h.uvscope(['check', '--max-stall', '100ms', trace]).status, 1);
    h.ctfEvents(trace, 'span');
  });

  // Periods end each 200 ms, so one of these is far into a period. A busy machine may hold the shim up for a while.
  test(`a stall that ${signal} ends has its length`, async () => {
    for (const delay of [130, 200, 270]) {
      const { child, trace, output } = await start('hang');
      await sleep(delay);
      const least = now() - JSON.parse(output).began;
      await h.kill(child, signal);
      const stall = h.view(trace).main.stalls.find(({ phase }) => phase === 'timers');
      assert.ok(stall.duration_ms >= least - 50, `${stall.duration_ms} ms of ${least}`);
      assert.deepEqual([stall.finished, stall.culprit.function], [false, 'computeUntilKilled']);
    }
  });
}

test('so is a wait in the pool, if it is the longest', async () => {
  const fifo = path.join(h.scratch(), 'fifo');
  h.run(['mkfifo', fifo]);
  const { child, trace } = await start('queue', fifo);
  await h.kill(child);
  assert.equal(h.uvscope(['check', '--max-pool-wait', '40ms', trace]).status, 1);
});

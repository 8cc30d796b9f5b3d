// LTTng sessions that the operator runs: streamed to a relay, rotated, and as a flight recorder.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { after, before, test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { eventually, freePort, onHost, subject } = require('../support/live');

h.needs('lttng', 'lttng-sessiond', 'lttng-relayd');

const env = { LTTNG_HOME: h.scratch() };
const attempt = (...args) => h.run(['lttng', '--no-sessiond', ...args], { env });
function lttng(...args) {
  const result = attempt(...args);
  assert.equal(result.status, 0, result.stderr);
}

let daemon;
before(async () => {
  if (attempt('list').status !== 0) daemon = h.start(['lttng-sessiond', '--no-kernel', '--quiet'], { env });
  await eventually(() => lttng('list'));
});
after(() => daemon && h.kill(daemon, 'SIGTERM'));

let lastTag = (process.pid % 10_000) * 100;

/** Starts a session that takes only the events of the programs that its `run` starts. */
function session(t, options, { channel = [], tag = ++lastTag } = {}) {
  const name = `test-${++lastTag}`;
  lttng('create', name, ...options);
  t.after(() => attempt('destroy', name));
  lttng('enable-channel', '-u', '-s', name, ...channel, 'loops');
  lttng('enable-event', '-u', '-s', name, '-c', 'loops', '--filter', `(source >> 40) == ${tag}`, 'uvscope:*');
  lttng('start', name);
  const run = (more = {}) => subject({ ...more, env: { ...env, UVSCOPE_LTTNG: '1', UVSCOPE_TAG: tag, ...more.env } });
  return { name, tag, run };
}

const stallsOf = (trace) =>
  h.realStalls(h.view(trace).main).map((stall) => [stall.culprit?.function ?? null, stall.duration_ms]);

const snapshotNamed = (folder, name) =>
  path.join(folder, fs.readdirSync(folder).find((entry) => entry.startsWith(name)));

/** Waits until the program has written a period that began after this call. */
async function written(app) {
  const end = () => h.view(app.trace).process.end_ms;
  const since = await eventually(end);
  await eventually(() => assert.ok(end() > since + 300));
}

test('two hosts stream through a relay, and nothing changes on the way', async (t) => {
  const output = h.scratch();
  const [control, data, live] = [await freePort(), await freePort(), await freePort()].map((port) => `tcp://127.0.0.1:${port}`);
  const relay = h.start(['lttng-relayd', '-C', control, '-D', data, '-L', live, '-o', output], { env, stdio: 'ignore' });
  t.after(() => h.kill(relay, 'SIGTERM'));
  const apps = [];
  for (const [host, ms] of [['web-1', 120], ['web-2', 300]]) {
    const { name, run } = await eventually(() => session(t, ['--ctrl-url', control, '--data-url', data]));
    const app = await run({ wrap: onHost(host) });
    await app.ask('block', ms);
    await app.ask('stat', 50);
    await app.end();
    lttng('destroy', name);
    apps.push(app);
  }
  const relayed = h.report(output);
  const direct = h.report(apps.map(({ trace }) => trace));
  const essence = ({ host, pid, pool, loops }) => [host, pid, pool.kinds, loops.map((loop) => [loop.turns, loop.lag_ms])];
  assert.deepEqual(relayed.processes.map(({ host }) => host), ['web-1', 'web-2']);
  assert.deepEqual(relayed.processes.map(essence), direct.processes.map(essence));
  assert.deepEqual([relayed.lag_ms, relayed.culprits], [direct.lag_ms, direct.culprits]);
  assert.deepEqual([relayed.culprits[0].culprit.function, relayed.culprits[0].loops], ['holdLoop', 2]);
});

test('overlapping snapshots, rotated chunks and a second session count each thing once', async (t) => {
  const all = h.scratch();
  const [snapshots, rotated] = ['snapshots', 'rotated'].map((name) => path.join(all, name));
  const recorder = session(t, ['--snapshot', '--output', snapshots], { channel: ['--num-subbuf', '8'] });
  const rotating = session(t, ['--output', rotated], { tag: recorder.tag });
  const app = await recorder.run();
  for (const name of ['z-first', 'a-second']) {
    await app.ask('blockAs', name, '/srv/app.js', 150);
    await app.ask('stat', 30);
    await written(app);
    lttng('snapshot', 'record', '-s', recorder.name, '--name', name);
    lttng('rotate', rotating.name);
  }
  await app.ask('block', 150);
  await app.end();
  lttng('snapshot', 'record', '-s', recorder.name, '--name', 'm-last');
  lttng('destroy', rotating.name);

  const whole = h.report(app.trace);
  assert.deepEqual([stallsOf(app.trace).length, whole.processes[0].pool.jobs], [3, 60]);
  for (const trace of [snapshots, rotated, all]) assert.deepEqual(h.report(trace), whole, trace);
  assert.deepEqual(stallsOf(snapshotNamed(snapshots, 'z-first')).map(([name]) => name), ['z-first']);
});

test('a snapshot whose start was overwritten, and a late session, describe the part that is there', async (t) => {
  const [snapshots, late] = [h.scratch(), h.scratch()];
  const recorder = session(t, ['--snapshot', '--output', snapshots], {
    channel: ['--subbuf-size', '64K', '--num-subbuf', '4'],
  });
  const app = await recorder.run({ env: { UVSCOPE_DETAIL: 'full' } });
  await app.ask('block', 900);
  await written(app);
  lttng('snapshot', 'record', '-s', recorder.name, '--name', 'early');
  const overwrittenAt = performance.now();
  await app.ask('turns', 20_000);
  const joiner = session(t, ['--output', late], { tag: recorder.tag });
  await written(app);
  const unnamed = await app.ask('block', 200); // its stack was written only before
  await sleep(5000); // a process describes itself this often
  const named = await app.ask('block', 400);
  await app.end();
  const kept = performance.now() - overwrittenAt;
  lttng('snapshot', 'record', '-s', recorder.name, '--name', 'last');
  lttng('destroy', joiner.name);

  for (const trace of [snapshotNamed(snapshots, 'last'), late]) {
    const { json, process, main } = h.view(trace);
    assert.deepEqual([json.processes.length, process.pid, process.unmeasured, json.damage], [1, app.pid, [], []]);
    assert.ok(json.duration_ms > 5000 && json.duration_ms < kept, `${json.duration_ms} of ${kept}`);
    h.near(main.time_ms, json.duration_ms, 100, 'the time that the loop was seen');
    assert.equal(main.startup_ms, null);
    const [longer, shorter, ...others] = stallsOf(trace);
    h.covers(longer[1], named);
    h.covers(shorter[1], unnamed);
    h.near(main.lag_ms.p99, longer[1] - main.time_ms / 100, 8, 'lag p99');
    assert.deepEqual([longer[0], shorter[0] ?? 'holdLoop', others], ['holdLoop', 'holdLoop', []]);
  }

  const withGap = h.view(snapshots);
  assert.ok(withGap.json.lost_events > 0);
  const lengths = (trace) => stallsOf(trace).map(([, ms]) => ms);
  assert.deepEqual(lengths(snapshots), lengths(app.trace));
  assert.ok(withGap.main.time_ms <= h.view(app.trace).main.time_ms + 1);
});

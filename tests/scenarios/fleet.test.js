// Several hosts' traces in one report.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { onHost, subject } = require('../support/live');

/** The x at which Σ max(0, span − x) / time falls to 1 − share. */
function lagByDefinition(spans, time, share) {
  let [low, high] = [0, Math.max(...spans)];
  for (let step = 0; step < 60; step++) {
    const x = (low + high) / 2;
    const excess = spans.reduce((sum, span) => sum + Math.max(0, span - x), 0);
    [low, high] = excess / time > 1 - share ? [x, high] : [low, x];
  }
  return low;
}

/** Every busy span after start-up, in ms, as babeltrace2 reads it from a trace of full detail. */
const spansIn = (trace, id) =>
  ['span', 'short_span']
    .flatMap((name) => h.ctfEvents(trace, name))
    .filter((line) => line.includes(`loop = ${id},`) && !/finished = 0|loading = 1/.test(line))
    .map((line) => [.../phases = \[(.*?) \]/.exec(line)[1].matchAll(/= (\d+)/g)])
    .map((phases) => phases.reduce((sum, [, ns]) => sum + ns / 1e6, 0));

test('fleet percentiles are those of the definition; the worst process and shared culprits are named', async () => {
  const fleet = h.scratch();
  const plans = {
    'web-1': [['blockAs', 'parse', '/srv/parse.js', 250], ...Array(60).fill(['block', 4])],
    'web-2': [...Array(9).fill(['block', 23]), ['blockAs', 'parse', '/srv/parse.js', 700], ['block', 180]],
    'web-3': [['blockAs', 'parse', '/srv/parse.js', 300]],
  };
  const apps = await Promise.all(
    Object.entries(plans).map(async ([host, plan]) => {
      const app = await subject({ trace: path.join(fleet, host), wrap: onHost(host), env: { UVSCOPE_DETAIL: 'full' } });
      for (const order of plan) await app.ask(...order);
      await sleep(150);
      await app.end();
      return app;
    }),
  );
  const traces = apps.map(({ trace }) => trace);
  const json = h.report(traces);
  assert.deepEqual(json.processes.map(({ host }) => host), Object.keys(plans));
  assert.deepEqual(h.report(fleet).lag_ms, json.lag_ms);

  const mains = json.processes.map(({ loops }) => loops.find(({ role }) => role === 'main'));
  const spans = traces.flatMap((trace) => {
    const [, id] = h.ctfEvents(trace, 'loop').map((line) => /loop = (\d+), tid = \d+, role = 0/.exec(line)).findLast(Boolean);
    return spansIn(trace, id);
  });
  const time = mains.reduce((sum, loop) => sum + loop.time_ms, 0);
  for (const [name, share] of [['p50', 0.5], ['p90', 0.9], ['p99', 0.99]]) {
    const expected = lagByDefinition(spans, time, share);
    h.near(json.lag_ms[name], expected, expected / 50 + 0.01, name);
  }
  h.near(json.lag_ms.max, Math.max(...spans), 0.01);

  const [shared] = json.culprits;
  assert.deepEqual([shared.culprit.function, shared.stalls, shared.loops], ['parse', 3, 3]);
  assert.equal(json.findings[0].pid, apps[1].pid);
  const { stdout } = h.uvscope(['report', ...traces]);
  assert.ok(stdout.includes(`in 3 loops, longest in the main loop of node live.js (pid ${apps[1].pid} on web-2)`), stdout);
});

// The page of an hour's trace stays small and quick, and keeps its one spike.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const h = require('../support/harness');
const b = require('../support/browser');

const SPIKE_MS = 170;
const SPIKE_DEPTH = 900;

function assertSpikeIsKept({ report, bins, flame }, at) {
  const process = report.processes.reduce((a, other) => (other.pid > a.pid ? other : a));
  const { view, stalls } = process.loops.at(-1);
  const { first, lag } = view.timeline;
  assert.equal(Math.max(...lag), SPIKE_MS * 1000);
  h.near((first + lag.indexOf(SPIKE_MS * 1000)) * bins.width_ms, at, bins.width_ms + 1, 'its time');
  assert.ok(
    stalls[0].view.profile.every(([node]) => flame.nodes[node]),
    'its stacks',
  );
  const { depth, jobs } = process.view.pool;
  assert.equal(Math.max(...depth), SPIKE_DEPTH);
  assert.equal(jobs.filter(([, wait, run]) => wait + run >= SPIKE_MS * 1000).length, 5);
}

test('an hour is under 2 MB, and opens in under a second of CPU time', async (t) => {
  const trace = b.longTrace({ seconds: 3600, loops: 3 });
  const file = b.htmlOf(trace);
  assert.ok(fs.statSync(file).size < 2e6, `${fs.statSync(file).size} bytes`);
  const page = await b.blankPage();
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  await page.goto(`file://${file}`);
  await page.evaluate('new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))');
  const { metrics } = await session.send('Performance.getMetrics');
  const [script, all] = ['ScriptDuration', 'TaskDuration'].map(
    (key) => metrics.find(({ name }) => name === key).value,
  );
  t.diagnostic(`${fs.statSync(file).size} bytes, ${all} s of the page's thread`);
  assert.ok(script > 0 && all < 1, `${all} s`);

  const data = await b.dataOf(await b.openReport(t, file));
  assertSpikeIsKept(data, 0.7 * 3_600_000);
  const { view, stall_count } = data.report.processes[0].loops[0];
  assert.equal(stall_count, 3600);
  const json = h.view(trace).main;
  h.near(
    b.sum(view.profile.map(([, us]) => us)) / 1000,
    json.phases_ms.check,
    10,
    'the flame graph',
  );
});

test('of many processes the page keeps the worst, and says how many it left out', async (t) => {
  const file = b.htmlOf(b.longTrace({ seconds: 20, processes: 36, loops: 2 }));
  assert.ok(fs.statSync(file).size < 2e6, `${fs.statSync(file).size} bytes`);
  const page = await b.openReport(t, file);
  const data = await b.dataOf(page);
  assertSpikeIsKept(data, 0.7 * 20_000);
  assert.match(
    await page.textContent('#keys'),
    RegExp(`leaves out ${36 - data.report.processes.length} calmer processes`),
  );
});

// On seeded traces, `report`, `check`, the page and `metrics` agree on every figure that they share.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');
const { addProcess, pageData } = require('../support/imagined');
const { exporter } = require('../support/live');
const { check } = require('./check-support');

const total = (items, value) => items.reduce((sum, item) => sum + value(item), 0);
const worst = (items, value) => Math.max(...items.map(value));
const loopsOf = (json) => json.processes.flatMap(({ loops }) => loops);
const kindsOf = (json) => json.processes.flatMap(({ pool }) => pool.kinds);

/** A run's headline figures, worked out from the loops and pools of its JSON report. */
function figuresOf(json) {
  const loops = loopsOf(json);
  return {
    lag_p99: worst(loops, (loop) => loop.lag_ms.p99),
    lag_max: worst(loops, (loop) => loop.lag_ms.max),
    stalls: total(loops, (loop) => loop.stall_count),
    saturation: worst(loops, (loop) => loop.saturation),
    utilization: worst(loops, (loop) => loop.utilization),
    pool_wait_p99: worst(json.processes, ({ pool }) => pool.wait_p99_ms),
    pool_wait_max: worst(kindsOf(json), (kind) => kind.wait_ms.max),
    pool_depth: worst(json.processes, ({ pool }) => pool.max_depth),
  };
}

/** The gate passes limits a hair above the figures, and fails each one a hair below. */
function assertGate(trace, figures, window) {
  const limits = (by) => [
    ...['--max-stall', `${(figures.lag_max + by / 100).toFixed(4)}ms`],
    ...['--max-lag-p99', `${(figures.lag_p99 + by / 100).toFixed(4)}ms`],
    ...['--max-saturation', `${(100 * figures.saturation + by / 100).toFixed(4)}%`],
    ...['--max-utilization', `${(100 * figures.utilization + by / 100).toFixed(4)}%`],
    ...['--max-pool-wait', `${(figures.pool_wait_max + by / 100).toFixed(4)}ms`],
    ...['--max-pool-depth', String(figures.pool_depth + Math.min(0, by))],
  ];
  check(0, [trace, '--wall', ...window, ...limits(1)]);
  assert.equal(check(1, [trace, '--wall', ...window, ...limits(-1)]).match(/^OVER/gm).length, 6);
}

/** The page's header against the report, and against the findings below it. */
function assertPage(trace, json, window) {
  const { now, report } = pageData(trace, ...window);
  assert.deepEqual([now.verdict, now.totals], [json.verdict, figuresOf(json)]);
  assert.deepEqual(report.findings.map(({ summary }) => summary), json.findings.map(({ summary }) => summary));
  assert.equal(total(report.culprits, ({ stalls }) => stalls), now.totals.stalls);
  h.near(worst(report.culprits, ({ max_ms }) => max_ms), now.totals.lag_max, 0.001, 'the longest stall');
  const blocked = report.findings.map(({ summary }) => /^Loop blocked (for|\d+)/.exec(summary)?.[1] ?? '0');
  assert.equal(total(blocked, (times) => (times === 'for' ? 1 : Number(times))), now.totals.stalls);
}

async function assertMetrics(t, trace, json) {
  const { sum } = await (await exporter(t, trace)).scrape();
  const loops = loopsOf(json);
  const time = total(loops, (loop) => loop.time_ms);
  assert.deepEqual(
    [sum('uvscope_stalls_total'), sum('uvscope_loop_turns_total'), sum('uvscope_lost_events_total')],
    [figuresOf(json).stalls, total(loops, (loop) => loop.turns), json.lost_events],
  );
  for (const [query, ms] of [
    [['uvscope_stall_seconds_total'], total(json.culprits, (culprit) => culprit.total_ms)],
    [['nodejs_eventloop_time_seconds_total'], time],
    [['nodejs_eventloop_time_seconds_total', '"active"'], total(loops, (loop) => loop.utilization * loop.time_ms)],
    [['uvscope_loop_lag_seconds_bucket', 'le="0.01"'], time - total(loops, (loop) => loop.saturation * loop.time_ms)],
    ...Object.keys(loops[0].phases_ms).map((phase) => [
      ['uvscope_loop_phase_seconds_total', `"${phase}"`],
      total(loops, (loop) => loop.phases_ms[phase]),
    ]),
    ...json.culprits
      .filter(({ culprit }) => culprit)
      .map(({ culprit, total_ms }) => [['uvscope_culprit_seconds_total', `"${culprit.function} `], total_ms]),
  ]) {
    h.near(1000 * sum(...query), ms, 0.01 + time / 1e6, query.join(' '));
  }
  for (const name of new Set(kindsOf(json).map(({ kind }) => kind))) {
    const jobs = total(kindsOf(json), (kind) => (kind.kind === name ? kind.jobs : 0));
    assert.equal(sum('uvscope_pool_jobs_total', `"${name}"`), jobs);
    assert.equal(sum('uvscope_pool_wait_seconds_count', `"${name}"`), jobs);
  }
}

function randomTrace(seed) {
  const trace = h.scratch();
  const truths = Array.from({ length: 1 + (seed % 3) }, (_, i) => addProcess(trace, { seed: 10 * seed + i, seconds: 30 + seed }));
  return { trace, truths };
}

for (let seed = 1; seed <= 8; seed++) {
  test(`seed ${seed}: the whole trace`, async (t) => {
    const { trace, truths } = randomTrace(seed);
    const json = h.report(trace);
    assert.equal(figuresOf(json).stalls, total(truths, ({ stalls }) => stalls));
    assertGate(trace, figuresOf(json), []);
    assertPage(trace, json, []);
    await assertMetrics(t, trace, json);
  });

  test(`seed ${seed}: a window that begins inside the longest stall`, () => {
    const { trace } = randomTrace(seed);
    const stalls = loopsOf(h.report(trace, '--to', '20s')).flatMap((loop) => loop.stalls);
    const cut = stalls.reduce((a, b) => (b.duration_ms > a.duration_ms ? b : a));
    const from = Math.round(cut.start_ms + cut.duration_ms / 8);
    const window = ['--from', `${from}ms`, '--to', `${from + 8000 + 137 * seed}ms`];
    const json = h.report(trace, ...window);
    assertGate(trace, figuresOf(json), window);
    assertPage(trace, json, window);
  });
}

// Past the size cap, old events are folded into history and their files go. No count may suffer.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { addProcess, pageData } = require('../support/imagined');
const { bare, hostile } = require('../support/hostile');
const { exporter, subject } = require('../support/live');
const { check } = require('./check-support');

h.needs('babeltrace2');

const JOBS_A_ROUND = 500;

/** The number of the newest file of a series, or -1. */
function newest(trace, series) {
  const names = fs.readdirSync(path.join(trace, fs.readdirSync(trace).find((name) => !name.startsWith('.'))));
  return Math.max(-1, ...names.map((name) => Number(new RegExp(`^${series}_(\\d+)$`).exec(name)?.[1] ?? -1)));
}

test('the report and metrics count every stall and job of a real program, though metrics was stopped', async (t) => {
  const app = await subject({ env: { UVSCOPE_MAX_SIZE: '2MB', UVSCOPE_STALL: '100ms' } });
  const metrics = await exporter(t, app.trace, '--stall', '100ms');
  let rounds = 0;
  async function workUntilFolded(file) {
    for (; newest(app.trace, 'totals') < file; rounds++) {
      assert.ok(rounds < 200, 'the trace does not reach its cap');
      await app.ask('blockDeep', 110);
      // A file keeps its longest stall whole, and one of these fills little of it.
      await app.ask('block', 105);
      await app.ask('stat', JOBS_A_ROUND);
    }
  }
  await workUntilFolded(0);
  metrics.child.kill('SIGSTOP');
  // This folds a file that had not been begun at the stop.
  await workUntilFolded(newest(app.trace, 'events') + 2).finally(() => metrics.child.kill('SIGCONT'));
  await app.end();

  const { json, main, pool } = h.view(app.trace);
  const stalls = 2 * rounds;
  const startups = main.stalls.filter(({ phase }) => phase === 'startup').length;
  assert.ok(main.stalls.length - startups < stalls, 'some stalls are only in the sums');
  assert.deepEqual([main.stall_count - startups, pool.jobs, json.lost_events], [stalls, rounds * JOBS_A_ROUND, 0]);
  const { sum } = await metrics.when((page) => page.sum('uvscope_processes', '"running"') === 0);
  assert.deepEqual(
    ['uvscope_stalls_total', 'uvscope_pool_jobs_total', 'uvscope_pool_wait_seconds_count', 'uvscope_lost_events_total'].map((name) => sum(name)),
    [stalls, pool.jobs, pool.jobs, 0],
  );
  assert.equal(sum('uvscope_loop_turns_total'), main.turns);
  assert.equal(h.run(['babeltrace2', app.trace, '-o', 'dummy']).status, 0);
});

test('every output has the right figures for a window, or says that it has none', () => {
  const [whole, capped] = [h.scratch(), h.scratch()];
  addProcess(whole, { seed: 1, seconds: 2400 });
  const truth = addProcess(capped, { seed: 1, seconds: 2400, capMb: 2 });
  assert.equal(pageData(capped).now.totals.stalls, truth.stalls);
  assert.ok(h.report(capped).findings[0].culprit);
  assert.match(check(1, [capped, '--max-lag-p99', '10ms']), /culprit .*app\.js/);

  const kept = ['--from', `${Math.ceil(h.view(capped).process.detail_since_ms) + 1000}ms`];
  assert.deepEqual(pageData(capped, ...kept).now.totals, pageData(whole, ...kept).now.totals);

  const minute = ['--from', '2200s', '--to', '2205s'];
  assert.match(h.uvscope(['report', capped, ...minute]).stdout, /window was widened/);
  assert.ok(h.report(capped, ...minute).duration_ms > 5500);

  const folded = ['--from', '100s', '--to', '130s'];
  assert.ok(h.view(whole, ...folded).main.stall_count > 3);
  const { json, process, main, pool } = h.view(capped, ...folded);
  assert.deepEqual([json.verdict, process.unmeasured], ['incomplete', ['window']]);
  assert.deepEqual([main.stall_count, main.lag_ms.p99, main.turns, pool.jobs], [null, null, null, null]);
  assert.deepEqual(new Set(Object.values(pageData(capped, ...folded).now.totals)), new Set([null]));
  assert.match(h.uvscope(['report', capped, ...folded]).stdout, /^INCOMPLETE.*\nUnmeasured: window\.[^]*--max-size/);
  assert.match(check(2, [capped, ...folded, '--max-stall', '10s']), /size cap/);
});

test("processes that are killed over and over keep their folder under its cap, and spare record's trace", async () => {
  const trace = h.record(hostile('plain'), { env: { UVSCOPE_MAX_TOTAL: '8MB' } }).trace;
  const [recorded] = fs.readdirSync(trace);
  const { env } = bare(trace, { UVSCOPE_DETAIL: 'full', UVSCOPE_MAX_SIZE: '2MB', UVSCOPE_MAX_TOTAL: '8MB' });
  const turnAndDie = `let left = 8000; (function turn() { left-- ? setImmediate(turn) : setTimeout(() => process.kill(process.pid, 'SIGKILL'), 250); })()`;
  const sizes = () => fs.readdirSync(trace, { recursive: true }).map((name) => fs.statSync(path.join(trace, name)).size);
  const seen = new Set();
  for (let round = 0; seen.size === 0 || [...seen].every((name) => fs.existsSync(path.join(trace, name))); round++) {
    assert.ok(round < 40, 'no trace is removed');
    await Promise.all([1, 2].map(() => h.start([h.node, '-e', turnAndDie], { env }).exited));
    fs.readdirSync(trace).forEach((name) => seen.add(name));
    assert.ok(sizes().reduce((sum, size) => sum + size) < 9 << 20);
  }
  assert.ok(fs.existsSync(path.join(trace, recorded, 'events_0')));
  const json = h.report(trace);
  assert.deepEqual([json.damage, Date.parse(json.removed_until) <= Date.now()], [[], true]);
  assert.match(h.uvscope(['report', trace]).stdout, /removed to keep the folder under\s+UVSCOPE_MAX_TOTAL/);

  const iso = (time) => new Date(time).toISOString();
  const after = iso(Date.parse(json.removed_until) + 1);
  const across = ['--from', '2020-01-01'];
  assert.deepEqual([[], ['--from', after], across].map((window) => h.report(trace, ...window).window_lacks_removed), [false, false, true]);
  assert.notEqual(h.report(trace, ...across).verdict, 'healthy');
  assert.match(check(2, [trace, ...across, '--max-stall', '1h']), /were\s+removed/);
  assert.match(h.uvscope(['report', trace, ...across, '--to', '2020-01-02']).stderr, /nothing is left .* were removed/);
  assert.match(h.uvscope(['report', trace, '--from', after, '--baseline', '2020-01-01..']).stdout, /baseline's time was removed/);
});

// `uvscope metrics`, against the report on the same trace and a real Prometheus.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { describe, test } = require('node:test');
const h = require('../support/harness');
const { exporter, fifo, NASTY, prometheus, subject } = require('../support/live');

h.needs('prometheus', 'promtool');
const examples = path.join(h.root, 'examples/prometheus');

function promtool(args, input) {
  const result = h.run(['promtool', ...args], { input });
  assert.equal(result.status, 0, result.stdout + result.stderr);
}

const MAIN = 'role="main"';
const IDLE = ['nodejs_eventloop_time_seconds_total', MAIN, '"idle"'];
const running = (page) => page.sum('uvscope_processes', '"running"');

describe('metrics', { concurrency: 2 }, () => {
  test('Prometheus scrapes it, keeps odd names as text, and fires an alert on a hang', async (t) => {
    const app = await subject();
    const { url } = await exporter(t, app.trace);
    const { first } = await prometheus(t, url);

    const timed = await app.ask('blockAs', NASTY, '/srv/odd.js', 300);
    const release = fifo();
    const hang = app.ask('hang', release);
    const { metric, value } = await first('uvscope_culprit_seconds_total{culprit=~".*odd.js.*"}');
    assert.equal(metric.culprit, String.raw`<b>"a';\\x0a\x1b[31m\x1b]0;x\x07é漢 (/srv/odd.js)`);
    h.covers(value[1] * 1000, timed);
    const longest = await first('histogram_quantile(1, uvscope_loop_lag_seconds_bucket)');
    assert.ok(longest.value[1] >= 0.5);
    const alert = await first('ALERTS{alertname="EventLoopBlocked",alertstate="firing"}');
    assert.equal(alert.metric.program, 'live.js');
    await fs.promises.writeFile(release, '');
    await hang;
    await app.end();
  });

  test('as processes and Workers come and go, its totals are those of the report', async (t) => {
    const trace = h.scratch();
    const { scrape, when } = await exporter(t, trace, '--workers');
    assert.equal((await scrape()).sum('uvscope_trace_readable'), 0);
    for (let round = 0; round < 2; round++) {
      const app = await subject({ trace });
      for (const order of [['block', 120], ['stat', 200], ['workers', 2, 80], ['hash', 6]]) {
        await app.ask(...order);
        await scrape();
      }
      await app.end();
    }
    const page = await when((now) => running(now) === 0);
    promtool(['check', 'metrics'], page.text);
    const { processes } = h.report(trace);
    const total = (items, value) => items.reduce((sum, item) => sum + value(item), 0);
    for (const role of ['main', 'worker']) {
      const loops = processes.flatMap((process) => process.loops).filter((loop) => loop.role === role);
      const stalls = loops.flatMap((loop) => loop.stalls).filter(({ phase }) => phase !== 'startup' && phase !== 'shutdown');
      const ms = (name, ...labels) => 1000 * page.sum(name, `role="${role}"`, ...labels);
      assert.ok(stalls.length >= 2);
      assert.equal(ms('uvscope_stalls_total') / 1000, stalls.length);
      assert.equal(ms('uvscope_loop_turns_total') / 1000, total(loops, (loop) => loop.turns));
      h.near(ms('uvscope_stall_seconds_total'), total(stalls, (stall) => stall.duration_ms), 0.1);
      h.near(ms('uvscope_loop_phase_seconds_total', '"timers"'), total(loops, (loop) => loop.phases_ms.timers), 0.1);
      h.near(ms('nodejs_eventloop_time_seconds_total', '"idle"'), total(loops, (loop) => loop.poll.wait_ms), 2);
      const time = total(loops, (loop) => loop.time_ms);
      h.near(ms('uvscope_loop_lag_seconds_count'), time, 2);
      const saturated = total(loops, (loop) => loop.saturation * loop.time_ms);
      h.near(ms('uvscope_loop_lag_seconds_bucket', 'le="0.01"'), time - saturated, 3);
    }
    assert.equal(page.sum('uvscope_pool_jobs_total', '"fs.stat"'), 400);
    assert.equal(page.sum('uvscope_pool_wait_seconds_count', '"crypto.pbkdf2"'), 12);
    assert.equal(page.sum('uvscope_pool_wait_seconds_bucket', '"crypto.pbkdf2"', 'le="10"'), 12);
    assert.ok(page.sum('uvscope_pool_wait_seconds_bucket', '"crypto.pbkdf2"', 'le="0.005"') <= 8);
    assert.deepEqual(page.matching('nodejs_eventloop_utilization_ratio'), []);
  });

  test('it sees a loop that only waits, a stuck pool, a stop, and a hang while they last', async (t) => {
    const app = await subject();
    const { when } = await exporter(t, app.trace);
    const calm = await when((page) => page.sum(...IDLE) > 0.8);
    assert.equal(calm.sum('uvscope_stalls_total', '"gc"'), 0);
    assert.equal(calm.sum('uvscope_loop_blocked_seconds'), 0);
    assert.ok(calm.sum('nodejs_eventloop_utilization_ratio') < 0.5);
    promtool(['check', 'metrics'], calm.text);

    await app.ask('clog', fifo(), 7);
    const clogged = await when((page) => page.sum('uvscope_pool_oldest_wait_seconds') > 0.2);
    assert.deepEqual([clogged.sum('uvscope_pool_depth'), clogged.sum('uvscope_pool_workers')], [3, 4]);

    app.child.kill('SIGSTOP');
    await when((page) => running(page) === 0 && page.sum('uvscope_processes', '"silent"') === 1);
    app.child.kill('SIGCONT');
    await when((page) => running(page) === 1 && page.sum('uvscope_stall_seconds_total', '"descheduled"') > 2);

    const release = fifo();
    const hang = app.ask('hang', release);
    const hung = await when((page) => page.sum('uvscope_loop_blocked_seconds') > 0.3);
    await fs.promises.writeFile(release, '');
    const timed = await hang;
    assert.ok(hung.sum('uvscope_loop_blocked_seconds') * 1000 < timed + 30);
    const after = await when((page) => page.sum('uvscope_culprit_seconds_total', 'waitForRelease'));
    h.covers(1000 * after.sum('uvscope_culprit_seconds_total', 'waitForRelease'), timed);
    assert.equal(after.sum('uvscope_loop_blocked_seconds'), 0);
    await h.kill(app.child);
  });

  test('labels are bounded, and valid whatever bytes a name holds', async (t) => {
    const trace = h.scratch();
    const copies = h.scratch();
    const each = `for name in "$(printf '0\\377\\n"')" $(seq 1 24); do
      cp "$1" "$name" && LD_PRELOAD="$2" UVSCOPE_DIR="$3" "./$name" idle-handle >/dev/null; done`;
    const app = await subject({ trace, env: { UVSCOPE_STALL: '20ms' } });
    const { when } = await exporter(t, trace);
    for (let i = 0; i < 70; i++) await app.ask('blockAs', `f${i}`, '/srv/many.js', 35);
    await h.start(['sh', '-c', each, 'sh', h.program('loops'), h.shim, trace], { cwd: copies }).exited;
    await app.end();
    const page = await when((now) => running(now) === 0);
    promtool(['check', 'metrics'], page.text);
    assert.equal(page.matching('uvscope_loop_turns_total', MAIN).length, 21);
    assert.ok(page.sum('uvscope_loop_turns_total', 'program="other"') > 0);
    assert.ok(page.sum('uvscope_loop_turns_total', String.raw`program="0${'\ufffd'}\\x0a\""`) > 0);
    assert.equal(page.matching('uvscope_culprit_seconds_total', '"live.js"').length, 51);
  });

  test('it answers only at its own paths, and says what is wrong with its arguments', async (t) => {
    const { url } = await exporter(t, h.scratch());
    assert.equal((await fetch(new URL('/other', url))).status, 404);
    assert.equal((await fetch(url, { method: 'POST' })).status, 405);
    for (const [args, message] of [
      [[], /needs one trace folder/],
      [[path.join(h.scratch(), 'missing'), '--listen', '0'], /cannot read the trace/],
      [[h.scratch(), '--listen', 'http://x'], /needs a port or HOST:PORT/],
      [[h.scratch(), '--listen', '70000'], /needs a port or HOST:PORT/],
      [[h.scratch(), '--listen', new URL(url).host], /already in use.*--listen/],
    ]) {
      const result = h.uvscope(['metrics', ...args]);
      assert.match(result.stderr, message);
      assert.equal(result.status, 2);
    }
  });

  test('the alert rules pass their tests', () => {
    promtool(['check', 'config', path.join(examples, 'prometheus.yml')]);
    promtool(['test', 'rules', path.join(examples, 'alerts.test.yml')]);
  });
});

// What a fleet's own engines get from `uvscope metrics`: the dashboard's queries, and the profile.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { after, describe, test } = require('node:test');
const zlib = require('node:zlib');
const { needsModule } = require('../support/browser');
const { quota } = require('../support/crowding');
const h = require('../support/harness');
const { eventually, exporter, prometheus, subject } = require('../support/live');

h.needs('prometheus');
const { Profile } = needsModule('pprof-format');
const read = (file) => fs.readFileSync(path.join(h.root, file), 'utf8');
const SMALL_HEAP = { NODE_OPTIONS: '--expose-gc --max-old-space-size=100 --max-semi-space-size=1' };

async function profileOf(url, seconds) {
  const response = await fetch(new URL(`/debug/pprof/profile?seconds=${seconds}`, url));
  assert.equal(response.status, 200);
  const profile = Profile.decode(zlib.gunzipSync(Buffer.from(await response.arrayBuffer())));
  const text = (index) => profile.stringTable.strings[Number(index)];
  const find = (list, wanted) => list.find(({ id }) => Number(id) === Number(wanted));
  const samples = profile.sample.map((sample) => ({
    ms: Number(sample.value[0]) / 1e6,
    labels: Object.fromEntries(sample.label.map(({ key, str }) => [text(key), text(str)])),
    names: sample.locationId.map((id) => text(find(profile.function, find(profile.location, id).line[0].functionId).name)),
  }));
  const under = (name) => samples.filter(({ names }) => names.includes(name));
  return { profile, samples, under, msUnder: (name) => under(name).reduce((sum, { ms }) => sum + ms, 0) };
}

describe('fleets', { concurrency: 3 }, () => {
  after(h.killAll); // or a failure would leave this file waiting

  test('every query of the dashboard, the alerts and the manual has an answer', async (t) => {
    const app = await subject({ env: { ...SMALL_HEAP, UVSCOPE_SERVICE: 'checkout' }, wrap: ['prlimit', '--core=0'] });
    const { url, when } = await exporter(t, app.trace);
    const { api, first } = await prometheus(t, url);
    const share = await app.ask('keep', 50);
    h.near((await first('uvscope_heap_used_ratio > 0.4')).value[1] * 1, share, 0.05, 'the heap');
    for (const round of [1, 2]) {
      await app.ask('serve', 300);
      await app.ask('stat', 20);
      await first(`uvscope_pool_wait_seconds_count{kind="fs.stat"} >= ${20 * round}`);
    }

    const dashboard = JSON.parse(read('examples/grafana/dashboard.json'));
    const [, metric, label] = /label_values\((\w+), (\w+)\)/.exec(dashboard.templating.list[1].query);
    assert.deepEqual(await api(`label/${label}/values`, { 'match[]': metric }), ['checkout']);
    for (const { expr, legendFormat } of dashboard.panels.flatMap(({ targets }) => targets)) {
      const { metric: labels } = await first(expr.replaceAll('$program', 'checkout').replaceAll('$__rate_interval', '5m'));
      for (const [, name] of legendFormat.matchAll(/{{(\w+)}}/g)) assert.ok(labels[name], `${expr} has no ${name}`);
    }
    const manual = /```promql\n(.*?)```/s.exec(read('docs/live.md'))[1];
    for (const query of manual.split('\n').filter((line) => /^\w/.test(line))) await first(query);
    const { rules } = (await api('rules')).groups[0];
    assert.deepEqual(rules.filter(({ health }) => health !== 'ok'), []);
    for (const [selector] of rules.flatMap(({ query }) => [...query.matchAll(/(uvscope|nodejs)_\w+({.*?})?/g)])) await first(selector);

    app.child.stdin.write('["keep", 500]\n');
    assert.deepEqual(await app.child.exited, [null, 'SIGABRT']);
    await first('ALERTS{alertname="OutOfMemory",alertstate="firing",program="checkout"}');
    assert.equal((await when(() => true)).sum('uvscope_out_of_memory_total'), 1);
  });

  test('a throttled process says so', async (t) => {
    const within = quota(0.15);
    if (!within) return h.cannotRun(t, 'cgroups cannot be made');
    const app = await subject({ wrap: within([]) });
    const { when } = await exporter(t, app.trace);
    // On a crowded machine it may not get as far as its quota at once.
    const { json, process } = await eventually(async () => {
      await app.ask('compute', 1000);
      const view = h.view(app.trace);
      assert.ok(view.process.cpu?.throttled_ms > 200, JSON.stringify(view.process.cpu));
      return view;
    }, 40_000);
    const least = Math.min(1, process.cpu.throttled_ms / json.duration_ms) / 10;
    const page = await when((now) => now.sum('uvscope_cpu_throttled_ratio') > least);
    assert.equal(page.sum('uvscope_cpu_quota_cores'), 0.15);
    await app.end();
  });

  test('a series is one service, and outlasts a deploy that moves its culprit', async (t) => {
    const trace = h.scratch();
    const { when } = await exporter(t, trace);
    for (const [name, line] of [['cart', 3], ['cart', 9], ['mail', 3]]) {
      const app = await subject({ trace, env: { name, pm_exec_path: h.script('live.js') } });
      await app.ask('blockOnLine', line, 150);
      await app.end();
    }
    const page = await when((now) => now.sum('uvscope_culprit_seconds_total', '"mail"', 'moved.js'));
    const series = page.matching('uvscope_culprit_seconds_total', 'moved.js');
    assert.deepEqual(series.map(([key]) => /program="(\w+)"/.exec(key)[1]), ['cart', 'mail']);
    assert.ok(series[0][1] > 0.29);
  });

  test('the profile is of the next seconds, and holds up no scrape', async (t) => {
    const app = await subject({ env: { UVSCOPE_SERVICE: 'checkout' } });
    const { url, when, scrape } = await exporter(t, app.trace);
    await app.ask('blockAs', 'earlier', '/srv/app.js', 200);
    await when((page) => page.sum('uvscope_culprit_seconds_total', 'earlier'));
    const began = Date.now();
    const taking = profileOf(url, 6);
    await profileOf(url, 1);
    await scrape();
    assert.ok(Date.now() - began < 6000);
    const timed = await app.ask('blockAs', 'during', '/srv/app.js', 800);
    await app.ask('serve', 200);
    const { profile, under, msUnder } = await taking;
    assert.ok(Date.now() - began >= 6000 && profile.durationNanos >= 6e9);
    h.near(Number(profile.timeNanos) / 1e6, began, 3000, 'its start');
    h.near(msUnder('during'), timed, timed / 3, 'the time in the function');
    assert.deepEqual(under('earlier'), []);
    assert.ok(under('compute').some(({ labels }) => labels.route === 'GET /orders'));
    assert.deepEqual(under('during')[0].labels, { program: 'checkout', loop: 'main' });
    await app.end();
  });

  test("a profile's total is the measured busy time, however few the samples", async (t) => {
    const app = await subject({ env: { UVSCOPE_PROFILE: 'slow' } });
    const { url, when, scrape } = await exporter(t, app.trace);
    const active = async () => 1000 * (await scrape()).sum('nodejs_eventloop_time_seconds_total', '"active"');
    await app.ask('blockAs', 'earlier', '/srv/app.js', 200);
    await when((page) => page.sum('uvscope_culprit_seconds_total', 'earlier'));
    const taking = profileOf(url, 6);
    await profileOf(url, 1);
    const before = await active();
    for (let i = 0; i < 10; i++) await app.ask('block', 25);
    const { samples } = await taking;
    const busy = (await active()) - before;
    assert.ok(busy >= 240, `${busy}`);
    h.near(samples.reduce((sum, { ms }) => sum + ms, 0), busy, 25, 'the total');
    await app.end();
  });

  test('a profile that cannot be taken is refused, and one in progress does not delay the end', async (t) => {
    const { url } = await exporter(t, h.scratch());
    const ask = (seconds) => fetch(new URL(`/debug/pprof/profile?seconds=${seconds}`, url));
    for (const seconds of ['0', '-1', '1.5', 'x', '601']) assert.equal((await ask(seconds)).status, 400);
    assert.match(await (await ask(1)).text(), /no trace/);
    for (let i = 0; i < 16; i++) ask(600).catch(() => {});
    await eventually(async () => {
      const text = await (await ask(1)).text();
      if (/no trace/.test(text)) ask(600).catch(() => {}); // this probe may have taken the place of one
      assert.match(text, /Too many/);
    });
  });
});

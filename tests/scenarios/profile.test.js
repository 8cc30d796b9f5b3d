// The profile of all busy time. Margins are wide, as runs are short: `./dev bench shares` has the
// real errors.
'use strict';
const assert = require('node:assert/strict');
const zlib = require('node:zlib');
const { test } = require('node:test');
const h = require('../support/harness');
const { pageData } = require('../support/imagined');
const { eventually, exporter } = require('../support/live');

const busy = (scenario, seconds) => h.urgent([h.node, h.script('busy.js'), scenario, String(seconds)]);
const totalOf = ({ functions }, name) => functions.find((entry) => entry.function === name)?.total ?? 0;

for (const [scenario, what] of [
  ['mixed', 'short and long spans weigh the same'],
  ['heads', 'the start of a stall weighs as much as its end'],
]) {
  test(what, () => {
    const { main, self } = h.record(busy(scenario, 2.5));
    for (const [name, share] of Object.entries(self)) h.near(totalOf(main.profile, name), share, 0.17, name);
    h.near(main.profile.functions.reduce((sum, entry) => sum + entry.self, 0), 1, 0.01, 'the sum of self');
  });
}

// On a crowded machine, the program's own timing of a wait includes that for a CPU after it.
test('a wait in a short span is busy time', () => {
  const { profile } = h.record(busy('sleeping', 2.5)).main;
  assert.ok(totalOf(profile, 'first') > 0.1 && totalOf(profile, 'second') > 0.1, JSON.stringify(profile));
});

test('with too few samples it says so, and names nothing', () => {
  const { main, trace } = h.record(busy('periodic', 0.6), { env: { UVSCOPE_PROFILE: 'slow' } });
  assert.deepEqual([main.profile.too_few_samples, main.profile.functions], [true, []]);
  assert.match(h.uvscope(['report', '--all', trace]).stdout, /busy in +too few samples/);
  assert.match(h.uvscope(['export', trace, '-f', 'folded', '--busy', '-o', '-']).stderr, /too few samples/);
});

test('every view has the functions and the routes', async (t) => {
  const { child, trace, output } = await h.preload(h.urgent([h.node, h.script('routes.js')]));
  t.after(() => h.kill(child));
  const get = async (route) => (await fetch(`http://127.0.0.1:${JSON.parse(output).port}${route}`)).text();
  for (let i = 0; i < 450; i++) await Promise.all([get('/render'), get('/search')]);
  await get('/report');

  const metrics = await exporter(t, trace);
  const page = await metrics.when(({ sum }) => sum('uvscope_route_stall_seconds_total', 'route="GET /report"') > 0.1);
  const seconds = (route) => page.sum('uvscope_route_busy_seconds_total', `route="GET /${route}"`);
  assert.ok(seconds('render') > seconds('search') && seconds('search') > 0, page.text);
  assert.ok(page.sum('uvscope_function_busy_seconds_total', 'function="compute (') > 0.5, page.text);
  await eventually(() => {
    const screen = h.uvscope(['top', '--once', trace]).stdout;
    assert.match(screen, /^BUSY TIME.*\nmain +\d+ +compute \(.*\n +GET \/render \d+%, GET \/search/m);
    assert.match(screen, /sync-wait +report \(.*\), GET \/report/);
  });

  child.stdin.write('\n');
  const times = JSON.parse(await h.nextOutput(child));
  const { profile } = h.view(trace).main;
  const shareOf = (name) => profile.routes.find(({ route }) => route === `/${name}`).share;
  const renderPart = shareOf('render') / (shareOf('render') + shareOf('search'));
  h.near(renderPart, times.render / (times.render + times.search), 0.17, 'the share of /render');
  assert.match(h.uvscope(['report', trace]).stdout, /busy in +compute \([^]*routes +GET \/render \d+%/);
  assert.equal(pageData(trace).report.processes[0].loops[0].profile.routes[0].route, '/render');

  const exported = (...args) => h.uvscope(['export', trace, '-o', '-', ...args], { encoding: 'buffer' }).stdout;
  assert.match(String(exported('-f', 'folded', '--busy', '--routes')), /main loop;GET \/render;.*;render \(/);
  assert.match(String(exported('-f', 'folded', '--routes')), /main loop;GET \/report;.*;report \(/);
  assert.doesNotMatch(String(exported('-f', 'folded')), /GET /);
  assert.match(zlib.gunzipSync(exported('-f', 'pprof', '--busy')).toString('latin1'), /busy[^]*GET \/render/);
});

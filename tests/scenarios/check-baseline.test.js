'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { check, command, verdict } = require('./check-support');

const steps = (...list) => h.record(h.urgent(command('steps', ...list)));
const before = steps('loadConfig:330');
const slower = steps('loadConfig:530');
const another = steps('loadConfig:330', 'renderPage:150');

/** The run's report in a file, after `change` has had its way with a copy. */
function saved({ json }, change = () => {}) {
  const copy = structuredClone(json);
  change(copy, copy.processes[0].loops[0]);
  return path.join(h.scratch({ 'report.json': JSON.stringify(copy) }), 'report.json');
}

/** A busy machine can add a `descheduled` finding, which widens what a report may mean. */
const quiet = (report) => (report.findings = []);

// Shares follow how long the rest of the run took, which these tests do not control.
const against = (status, run, baseline, ...args) =>
  check(status, [run.trace, '--baseline', baseline, '--floor', '100%', ...args]);

for (const [form, baselineOf] of [
  ['trace', ({ trace }) => trace],
  ['saved report', (run) => saved(run, quiet)],
]) {
  test(`against a ${form}`, () => {
    const baseline = baselineOf(before);
    against(0, before, baseline, '--floor', '5%', '--wall');
    against(0, before, baseline);
    assert.match(against(1, slower, baseline), /OVER +baseline longest stall: 5\d\d ms, was 3\d\d ms[^]*loadConfig/);
    against(0, slower, baseline, '--tolerance', '100%');
    against(0, slower, baseline, '--floor', '300ms');
    assert.match(against(1, another, baseline), /ok +baseline longest stall[^]*OVER +baseline new culprit renderPage/);
    against(0, another, baseline, '--allow', 'renderPage');
    assert.match(against(0, before, baselineOf(another)), /gone +renderPage \(gate\.js\)/);
    // What is allowed now must not raise the bar in the baseline.
    assert.match(against(1, another, baseline, '--allow', 'loadConfig'), /OVER +baseline longest stall: 1\d\d ms/);
  });
}

/** A run of a small program in a checkout of its own, in which each function named stalls for 200 ms. */
function checkout(files) {
  const stalls = (name) => `module.exports = function ${name.trim()}() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200); };`;
  const cwd = h.scratch({
    ...Object.fromEntries(Object.entries(files).map(([file, name]) => [file, /^\n*/.exec(name)[0] + stalls(name)])),
    'main.js': Object.keys(files).map((file) => `setTimeout(require('./${file}'), 50);`).join('\n'),
  });
  return h.record([h.node, path.join(cwd, 'main.js')]);
}

test('a culprit that was renamed or moved down passes, and an unrelated one does not take its place', () => {
  const original = checkout({ 'users/index.js': 'load' });
  const baselines = [original.trace, saved(original, quiet)];
  for (const [status, files, expected] of [
    [0, { 'users/index.js': 'fetchAll' }, /new +fetchAll[^]*gone +load \(users\/index\.js\)/],
    [0, { 'users/index.js': '\n\nload' }, /ok +baseline longest stall/],
    [1, { 'users/index.js': '\n\nsave' }, /OVER +baseline new culprit save/],
    [1, { 'orders/index.js': 'load' }, /OVER +baseline new culprit load \(orders\/index\.js\)/],
  ]) {
    const run = checkout(files);
    for (const baseline of baselines) assert.match(against(status, run, baseline, '--floor', '60ms'), expected);
  }
});

test('no figure is printed that was not measured', () => {
  const printed = against(1, another, before.trace, '--tolerance', '100%');
  assert.match(printed, /new culprit renderPage.*: 1\d\d ms, did not stall in the baseline, over the limit of 100 ms/);
  assert.match(printed, /baseline saturation: .*, limit 100%/);
});

test('time that the baseline spent off the CPU hides no regression', () => {
  const noisy = saved(slower, (report, { stalls: [stall] }) => {
    quiet(report);
    stall.causes_ms.descheduled += 200;
  });
  assert.match(against(1, slower, noisy), /longest stall: 5\d\d ms, was [23]\d\d ms/);
  against(0, before, noisy);
  against(0, slower, noisy, '--wall');
});

test('a report that cannot tell, or has no evidence, passes nothing', () => {
  const unlisted = saved(before, (report, loop) => {
    report.findings = [{ kind: 'descheduled' }];
    loop.stalls = [];
  });
  assert.match(against(2, before, unlisted), /Use its trace as the baseline/);
  assert.match(against(2, before, saved(before, (report) => (report.processes = []))), /No loop ran in it/);
  assert.match(against(2, before, saved(before, (report) => (report.damage = ['torn']))), /damaged/);
  assert.match(against(2, before, saved(before, (report) => (report.lost_events = 3))), /lost/);
  assert.match(against(2, before, saved(before, (report, loop) => (loop.startup_ms = 1e5))), /nearly all start-up/);
  assert.match(against(2, before, saved({ json: { processes: [{ loops: [] }] } })), /is not a report/);
});

test('a job that has come to wait is a regression, and moved figures are shown', () => {
  const hashes = h.record(command('hashes'));
  const quick = saved(hashes, ({ processes: [{ pool }] }) => {
    h.kindOf(pool, 'fs.stat').wait_ms.max = 0.1;
    pool.max_depth = 100;
  });
  assert.match(against(1, hashes, quick, '--wall'), /OVER +baseline pool wait for fs\.stat[^]*moved +pool depth is \d, was 100/);
  against(0, hashes, hashes.trace);
});

/** A run in which each line of `main` may stall through one shared helper. */
function sharing(main) {
  const cwd = h.scratch({
    'wait.js': 'module.exports = function wait(ms) { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms); };',
    'main.js': `const wait = require('./wait');\nfunction render(ms) { wait(ms); }\n${main.join('\n')}`,
  });
  return h.record(h.urgent([h.node, path.join(cwd, 'main.js')]));
}

test('a known stall in a helper covers no other caller, and its own may move or be renamed', () => {
  const caller = (name, ms) => `setTimeout(function ${name}() { render(${ms}); }, ${ms});`;
  const { trace } = sharing([caller('report', 400), caller('pay', 1)]);
  const both = sharing([caller('report', 400), caller('pay', 300)]);
  const options = ['--floor', '150ms'];
  assert.match(against(1, both, trace, ...options), /OVER +baseline (new )?caller wait \(wait\.js\) < render \(main\.js\) < pay/);
  against(0, both, both.trace, ...options);
  against(0, sharing(['', '', caller('report', 400)]), trace, ...options);
  against(0, sharing([caller('summary', 400)]), trace, ...options);

  const { culprits } = verdict(1, [both.trace, '--max-stall', '150ms']).checks[0];
  assert.deepEqual(culprits.map(({ callers }) => callers.map((frame) => frame.function).join()).sort(), ['render,pay', 'render,report']);
  assert.match(check(1, [both.trace, '--max-stall', '150ms']), /^(?=[^]*culprit .*< report)(?=[^]*culprit .*< pay)/);
});

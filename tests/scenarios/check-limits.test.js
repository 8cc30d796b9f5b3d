'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { eventually } = require('../support/live');
const { check, command, program, valueOf } = require('./check-support');

const stalled = h.record(command('steps', 'loadConfig:300', 'renderPage:150:check'));
const healthy = h.record(command('healthy'));
const hashes = h.record(command('hashes'));

test('each loop limit fails below what the report says, and passes above it', () => {
  const { main, trace } = stalled;
  for (const [name, value, unit] of [
    ['max-stall', main.lag_ms.max, 'ms'],
    ['max-lag-p99', main.lag_ms.p99, 'ms'],
    ['max-saturation', 100 * main.saturation, '%'],
    ['max-utilization', 100 * main.utilization, '%'],
  ]) {
    const printed = check(1, [trace, '--wall', `--${name}`, `${(value * 0.999).toFixed(4)}${unit}`]);
    h.near(valueOf(printed, name), value, 0.51, name);
    assert.match(printed, /over the limit of[^]*culprit .*loadConfig \(.*gate\.js:\d+\)/);
    check(0, [trace, '--wall', `--${name}`, `${(value * 1.001).toFixed(4)}${unit}`]);
  }
});

test('a phase has its own limit, in place of the general one', () => {
  const { trace, main } = stalled;
  assert.match(check(1, [trace, '--max-stall', 'check=100ms']), /OVER +max-stall in check[^]*renderPage/);
  check(0, [trace, '--max-stall', 'check=250ms']);
  check(0, [trace, '--max-stall', '250ms', '--max-stall', 'timers=5s']);
  check(1, [trace, '--max-stall', '100ms', '--max-stall', 'timers=5s']);
  const share = valueOf(check(1, [trace, '--wall', '--max-utilization', 'check=1%']), 'max-utilization in check');
  h.near(share, (100 * main.phases_ms.check) / main.time_ms, 0.51);
  assert.match(check(2, [trace, '--max-stall', 'timer=1s']), /no phase "timer". The phases are timers, /);
});

test('a phase limit below 10 ms needs a recording that is fine enough', () => {
  const short = command('steps', 'renderPage:5:check');
  const { trace, main } = h.record(short, { args: ['--stall', '10ms'] });
  // On a busy machine the span can grow into an event, which proves the breach.
  const isEvent = main.stalls.some(({ phase }) => phase === 'check');
  const printed = check(isEvent ? 1 : 2, [trace, '--wall', '--max-stall', 'check=2ms']);
  assert.match(printed, isEvent ? /OVER/ : /at most .*\n.*Record with --stall 2000us/);
  check(1, [trace, '--wall', '--max-stall', '2ms']);
  check(1, ['--wall', '--max-stall', 'check=2ms', '--', ...short]);
});

test('pool limits, for all jobs and by kind', () => {
  const { trace, pool } = hashes;
  const printed = check(1, [trace, '--wall', '--max-pool-wait', 'fs.*=10ms']);
  const { max } = h.kindOf(pool, 'fs.stat').wait_ms;
  h.near(valueOf(printed, 'max-pool-wait for fs.*'), max, max / 20);
  assert.match(printed, /job +fs\.stat[^]*culprit +crypto\.pbkdf2/);
  check(1, [trace, '--max-pool-wait', '10ms', '--max-pool-wait', 'crypto.pbkdf2=1m']);
  check(0, [trace, '--max-pool-wait', '10ms', '--max-pool-wait', 'crypto.*=1m', '--max-pool-wait', 'FS.stat=1m']);
  check(1, [trace, '--max-pool-wait', 'fs.sta*=10ms', '--max-pool-wait', 'fs.sta?=1m']);
  check(0, [trace, '--max-pool-depth', String(pool.max_depth)]);
  assert.match(check(1, [trace, '--max-pool-depth', String(pool.max_depth - 1)]), /most were crypto\.pbkdf2/);
});

test('jobs that never start are over the limit', async () => {
  const fifos = [1, 2, 3, 4].map((n) => path.join(h.scratch(), `fifo${n}`));
  h.run(['mkfifo', ...fifos]);
  const { child, trace } = await h.preload([h.node, h.script('pool.js'), 'stuck', ...fifos]);
  const isOld = ({ age_ms }) => age_ms > 200;
  await eventually(() => assert.ok(h.view(trace).pool.unfinished.some(isOld)));
  await h.kill(child);
  assert.match(check(1, [trace, '--startup', '--max-pool-wait', '100ms']), /fs\.stat.*never started[^]*culprit +fs\.open/);
});

test('known stalls are allowed by function or file, and carry no other through', () => {
  const { trace } = stalled;
  const limits = ['--max-stall', '100ms', '--max-lag-p99', '100ms', '--max-utilization', '40%'];
  assert.doesNotMatch(check(1, [trace, ...limits, '--allow', 'loadConfig']), /culprit.*loadConfig/);
  assert.match(check(0, [trace, ...limits, '--allow', 'loadConfig', '--allow', 'render*']), /loadConfig: 1 stall/);
  check(0, [trace, ...limits, '--allow', 'node/gate.js']);
  check(0, [trace, ...limits, '--allow', 'programs/']);
  assert.match(check(1, [trace, ...limits, '--allow', 'ate.js']), /ate\.js matched no stall/);
  check(1, ['--max-stall', '100ms', '--allow', 'loadConfig', '--', ...command('steps', 'both:150')]);
});

test('--from skips warm-up, and counts only the rest of a stall that it cuts', () => {
  const [first] = h.realStalls(stalled.main);
  const from = `${(first.start_ms + first.duration_ms - 20).toFixed(3)}ms`;
  const printed = check(0, [stalled.trace, '--from', from, '--max-stall', 'timers=100ms']);
  assert.ok(valueOf(printed, 'max-stall in timers') >= 15);
  check(1, [stalled.trace, '--from', from, '--max-stall', '100ms']);
});

test('with several traces the worst process is named, beside the lag of all', () => {
  const printed = check(1, [healthy.trace, stalled.trace, '--max-lag-p99', '100ms']);
  assert.match(printed, new RegExp(`where .*pid ${stalled.process.pid}\\)`));
  assert.match(printed, /fleet +all loops together have lag p50/);
});

test('it never passes on no evidence', () => {
  const stall = ['--max-stall', '1m'];
  const noPool = h.record([h.program('loops'), 'only-socket']).trace;
  const starting = command('onlyStartUp');
  const launcher = [h.node, '-e', 'setTimeout(() => child_process.spawn(process.argv[1], process.argv.slice(2)), 20)'];
  for (const [args, reason] of [
    [[healthy.trace], /no limit was given/],
    [[healthy.trace, '--max-pool-wait', 'fs.stta=1s'], /No job of the kind fs\.stta.*include fs\.stat/],
    [[noPool, '--max-pool-wait', '1s'], /No pool job was seen/],
    [[noPool, '--max-pool-depth', '9'], /No pool job was seen/],
    [[healthy.trace, ...stall, '--from', '1h'], /past the end/],
    [[healthy.trace, ...stall, '--to', '1ms'], /nearly all start-up|No loop ran between/],
    [[h.scratch(), ...stall], /holds no uvscope trace/],
    [[...stall, '--', 'true'], /no loop was seen/],
    [[...stall, '--', 'no-such-program'], /command not found/],
    [[...stall, '--', ...starting], /nearly all start-up/],
    [[...stall, '--', ...h.urgent(launcher), ...starting], /nearly all start-up: node .*gate\.js/],
    [[...stall, '--', h.node, '-e', 'setTimeout(() => process.kill(process.pid, 9), 99)'], /killed by signal 9/],
    [[healthy.trace, ...stall, '--', 'true'], /traces or a command, not both/],
  ]) {
    assert.match(check(2, args), reason);
  }
});

test('start-up counts with --startup, or under a limit of its own', () => {
  const { trace } = h.record(command('onlyStartUp'));
  check(1, [trace, '--startup', '--max-stall', '300ms']);
  check(0, [trace, '--startup', '--max-stall', '1m']);
  check(1, [trace, '--max-stall', 'startup=300ms']);
  check(0, [trace, '--max-stall', 'startup=1m']);
});

test('a proven breach outranks a doubt, and a failed command outranks both', () => {
  check(1, [stalled.trace, '--max-stall', '100ms', '--max-pool-wait', 'zlib=1s']);
  const failing = ['sh', '-c', '"$@"; exit 3', 'sh', ...command('steps', 'loadConfig:150')];
  assert.match(check(2, ['--max-stall', '100ms', '--', ...failing]), /exit status 3[^]*OVER/);
});

test('what was not hooked, or is torn, cannot pass', () => {
  const phaseless = h.record([h.program('phases-stripped')]).trace;
  assert.match(check(2, [phaseless, '--max-stall', '1m']), /Unmeasured in .*: turns/);
  check(1, [phaseless, '--wall', '--max-stall', '100ms']);
  assert.match(check(2, [phaseless, '--max-stall', 'timers=1us']), /Unmeasured in .*: phases\. Cause and fix/);

  const torn = path.join(h.scratch(), 'trace');
  fs.cpSync(healthy.trace, torn, { recursive: true });
  const folder = path.join(torn, fs.readdirSync(torn)[0]);
  for (const name of fs.readdirSync(folder).filter((file) => file !== 'metadata')) {
    fs.appendFileSync(path.join(folder, name), Buffer.alloc(256, 0x55));
  }
  assert.match(check(2, [torn, '--max-stall', '1m']), /The trace is damaged/);
});

test('the trace of a command is kept only if it is asked for or needed', () => {
  const folder = h.scratch();
  const options = { cwd: folder, env: { TMPDIR: folder } };
  check(0, ['--max-stall', '1m', '--', ...command('healthy')], options);
  check(2, ['--max-stall', '1m', '--', 'true'], options);
  assert.deepEqual(fs.readdirSync(folder), []);
  const printed = check(1, ['--max-stall', '100ms', '--', ...command('steps', 'loadConfig:150')], options);
  assert.equal(h.onlyStall(h.view(/uvscope report (.*)/.exec(printed)[1]).main).culprit.file, program);
  check(0, ['-o', 'mine', '--max-stall', '1m', '--', ...command('healthy')], options);
  assert.equal(h.report(path.join(folder, 'mine')).processes.length, 1);
});

const withBudget = (status, text, ...args) =>
  check(status, [stalled.trace, ...args], { cwd: h.scratch({ 'uvscope.ini': text }) });

test('uvscope.ini reads the same however it was typed, and options override it', () => {
  const expected = check(1, [stalled.trace, '--max-stall', '100ms', '--max-saturation', '99%']);
  for (const text of [
    'max-stall = 100\u00a0ms\nmax-saturation = 99%\n',
    '\ufeff[Check]\r\nMAX-STALL = 100 MS\r\nMax-Saturation=99 %',
    `\ufeff# ${'long '.repeat(99)}\n[limits]\n  max_stall: 0.1s ; why\n\tmax-saturation = "99%" # why\n\n`,
    Buffer.from('; caf\xe9\rmax-stall = 100ms\rmax-saturation = 99%\rwall = No', 'latin1'),
  ]) {
    assert.equal(withBudget(1, text), expected);
  }
  withBudget(0, 'max-stall = 100ms', '--max-stall', '1m');
  withBudget(0, 'max-stall = 100ms\nallow = loadConfig\nallow = renderPage');
  const example = withBudget(1, 'nonsense', '--budget', path.join(h.root, 'examples/uvscope.ini'));
  assert.match(example, /OVER +max-stall: [^]*renderPage[^]*allowed +loadConfig: 1 stall/);
});

test('a mistake in uvscope.ini names its line', () => {
  for (const [line, message] of [
    ['max-stal = 1s', /max-stal is not a setting/],
    ['max-stall = 100', /max-stall needs a time with a unit.*"100"/],
    ['max-stall = 0,5s', /needs a time with a unit/],
    ['max-stall =', /has no value/],
    ['max-stall 100ms', /this is no setting/],
    ['max-saturation = 0.05', /needs a percentage/],
    ['max-saturation = 120%', /cannot be over 100%/],
    ['max-pool-depth = -1', /needs a whole number/],
    ['max-lag-p99 = 2s', /already set on line 2/],
    ['wall = perhaps', /needs yes or no/],
    [`allow = ${'a'.repeat(300)}`, /longer than/],
  ]) {
    const printed = withBudget(2, `# limits\r\nmax-lag-p99 = 1m\r\n${line}\r\nbad = too`);
    assert.match(printed, /^uvscope: uvscope\.ini, line 3: /);
    assert.match(printed, message);
  }
  assert.match(withBudget(2, '[timers]\nmax-stall = 1m'), /line 2: .*unknown section \[timers\]/);
  assert.match(withBudget(2, Buffer.from('\ufeffmax-stall = 1m', 'utf16le')), /Save it as UTF-8/);
  assert.match(withBudget(2, ''), /no limit was given/);
  assert.match(withBudget(2, '', '--budget', 'absent'), /cannot read the budget absent/);
});

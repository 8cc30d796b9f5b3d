// LTTng's traces tell the same story as the built-in ones.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { eventually } = require('../support/live');

h.needs('babeltrace2', 'lttng', 'lttng-sessiond', 'script');

const env = { LTTNG_HOME: h.scratch() };
const lttng = (...args) => h.run(['lttng', '--no-sessiond', ...args], { env });
const hasDaemon = () => lttng('list').status === 0;

const busy = path.join(
  h.scratch({
    'busy.js': `const { block } = require(${JSON.stringify(h.script('timing.js'))});
      for (let i = 0; i < 6; i++) require('crypto').pbkdf2('a', 'b', 200000, 64, 'sha512', () => {});
      for (let i = 0; i < 300; i++) require('fs').stat('/', () => {});
      setTimeout(() => block(120), 30);
      require('child_process').spawn(process.execPath, ['-e', 'setTimeout(() => {}, 50)']);`,
  }),
  'busy.js',
);

test('record --lttng: both traces give the same report, and it leaves LTTng as it found it', () => {
  const hadDaemon = hasDaemon();
  const { trace, json } = h.record([h.node, busy], { args: ['--lttng'], env });
  assert.equal(hasDaemon(), hadDaemon);
  assert.doesNotMatch(lttng('list').stdout, /uvscope/);
  assert.ok(json.processes.length === 2 && json.findings.length >= 2);
  assert.deepEqual(h.report(path.join(trace, 'lttng')), json);
  assert.deepEqual(h.report([trace, path.join(trace, 'lttng'), trace]), json);
  const inLttng = h.ctfEvents(path.join(trace, 'lttng'), 'span').length;
  assert.ok(inLttng > 0);
  assert.equal(h.ctfEvents(trace, 'span').length, 2 * inLttng);
});

test('a damaged LTTng trace gets a notice or a refusal, and never passes the gate', () => {
  const whole = path.join(h.record([h.node, busy], { args: ['--lttng'], env }).trace, 'lttng/ust/uid', String(process.getuid()), '64-bit');
  const capped = (...args) => h.run(h.capped([h.uvscopePath, ...args], 128));
  const gate = (trace) => capped('check', trace, '--startup', '--max-stall', '60s').status;
  assert.equal(gate(whole), 0);
  const stream = `uvscope_${h.firstCpu}`;
  const halve = (file) => fs.truncateSync(file, (fs.statSync(file).size >> 1) - 100);
  const misplaceFirstPacket = (file) => fs.writeFileSync(file, fs.readFileSync(file).fill(1, 19, 20));
  for (const [name, change] of [
    ['metadata', halve],
    [stream, halve],
    [stream, (file) => fs.truncateSync(file)],
    [stream, fs.rmSync],
    [`index/${stream}.idx`, misplaceFirstPacket],
  ]) {
    const copy = h.scratch();
    fs.cpSync(whole, copy, { recursive: true });
    change(path.join(copy, name));
    const { stdout, stderr } = capped('report', copy);
    assert.match(stdout + stderr, /Damaged trace|holds no readable event|probably damaged/, `${name}: ${change}`);
    assert.equal(gate(copy), 2);
  }
});

test("a session that the user made works, even one started late, and record leaves it alone", async (t) => {
  if (!hasDaemon()) {
    const daemon = h.start(['lttng-sessiond', '--no-kernel', '--quiet'], { env });
    t.after(() => h.kill(daemon, 'SIGTERM'));
    await eventually(() => assert.ok(hasDaemon()));
  }
  const { child } = await h.preload([h.node, h.script('culprits.js'), 'idle'], {
    env: { ...env, UVSCOPE_LTTNG: '1' },
  });
  const output = h.scratch();
  const name = `test-${process.pid}`;
  assert.equal(lttng('create', name, '--output', output).status, 0);
  assert.equal(lttng('enable-event', '--userspace', 'uvscope:*').status, 0);
  assert.equal(lttng('start').status, 0);
  const own = h.record([h.node, h.script('loops.js'), 'timer'], { args: ['--lttng'], env });
  child.stdin.end();
  await child.exited;
  assert.equal(lttng('destroy').status, 0); // the current session is still the user's

  assert.deepEqual(h.report(path.join(own.trace, 'lttng')).processes.map(({ pid }) => pid), [own.process.pid]);
  const { processes } = h.report(output);
  const [late, whole] = [child, own.process].map(({ pid }) => processes.find((entry) => entry.pid === pid));
  assert.deepEqual([processes.length, late.loops[0].role, late.unmeasured], [2, 'main', []]);
  assert.equal(h.onlyStall(whole.loops[0]).duration_ms, h.onlyStall(own.main).duration_ms);
});

test('a long analysis shows progress on a terminal', () => {
  const { trace } = h.record([path.join(h.build, 'bench/bench_loop'), 'turns', '1500000'], { args: ['--lttng', '--detail', 'full'], env });
  const line = `'${h.uvscopePath}' report '${trace}/lttng'`;
  assert.match(h.run(['script', '-qec', line, '/dev/null']).stdout, /\ruvscope: reading the trace, +\d+%/);
});

// The built-in trace, LTTng's, and the two levels of detail all tell the same story.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { eventually } = require('../support/live');

h.needs('babeltrace2', 'lttng', 'lttng-sessiond', 'lua5.1', 'script');

const env = { LTTNG_HOME: h.scratch() };
const lttng = (...args) => h.run(['lttng', '--no-sessiond', ...args], { env });
const hasDaemon = () => lttng('list').status === 0;
const field = (line, name) => Number(RegExp(`\\b${name} = (-?\\d+)`).exec(line)[1]);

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

test('default and full detail have the same totals', () => {
  const totals = ({ main, pool }) => [main.turns, main.poll.timeout, pool.jobs];
  for (const command of [[h.program('loops'), 'idle-handle'], [h.program('pool'), 'every-kind']]) {
    const [normal, full] = [[], ['--detail', 'full']].map((args) => h.record(command, { args }));
    assert.equal(full.json.lost_events, 0);
    assert.equal(full.pool.jobs, normal.pool.jobs);
    if (!normal.pool.jobs) assert.deepEqual(totals(full), totals(normal));
    assert.deepEqual(h.ctfEvents(normal.trace, 'poll'), []);

    // The summaries, which are all that a default trace has, against the events of the same run.
    const events = (...names) => names.flatMap((name) => h.ctfEvents(full.trace, name));
    assert.equal(new Set(events('poll').map((line) => field(line, 'turn'))).size, full.main.turns);
    assert.equal(events('job', 'short_job').length, full.pool.jobs);
    const inPhases = events('span', 'short_span')
      .filter((line) => !line.includes('finished = 0'))
      .flatMap((line) => [.../phases = \[(.*) \]/.exec(line)[1].matchAll(/= (\d+)/g)])
      .reduce((sum, [, ns]) => sum + ns / 1e6, 0);
    const reported = Object.values(full.main.phases_ms).reduce((sum, ms) => sum + ms);
    h.near(inPhases, reported, reported / 50, 'busy time');
  }
});

test('a long analysis shows progress on a terminal', () => {
  const { trace } = h.record([path.join(h.build, 'bench/bench_loop'), 'turns', '1500000'], { args: ['--lttng', '--detail', 'full'], env });
  const line = `'${h.uvscopePath}' report '${trace}/lttng'`;
  assert.match(h.run(['script', '-qec', line, '/dev/null']).stdout, /\ruvscope: reading the trace, +\d+%/);
});

test('a libuv that arrives by dlopen is traced: lua-luv', () => {
  const code = `local uv = require('luv')
    uv.new_timer():start(10, 0, function()
      local start = uv.hrtime(); uv.sleep(200)
      print('{"blocked": ' .. (uv.hrtime() - start) / 1e6 .. '}')
      for _ = 1, 10 do uv.fs_stat('/', function() end) end
    end)
    uv.run()`;
  const { self, main, pool, process } = h.record(['lua5.1', '-e', code], { env: { UV_USE_IO_URING: '0' } });
  assert.equal(h.onlyStall(main).phase, 'timers');
  h.covers(h.onlyStall(main).duration_ms, self.blocked);
  assert.deepEqual([pool.jobs, process.unmeasured], [10, []]);
});

test('a trace is private, whatever the umask', () => {
  const { trace } = h.record(['sh', '-c', 'umask 0 && exec "$@"', 'sh', h.program('loops'), 'idle-handle']);
  const [folder] = fs.readdirSync(trace).map((name) => path.join(trace, name));
  const mode = (file) => fs.statSync(file).mode & 0o777;
  assert.deepEqual([mode(trace), mode(folder)], [0o700, 0o700]);
  assert.deepEqual(new Set(fs.readdirSync(folder).map((name) => mode(path.join(folder, name)))), new Set([0o600]));
});

test('a trace holds no argument, environment value or payload', () => {
  const code = `const fs = require('fs');
    setTimeout(function holdsThem() {
      const payload = ['secret', 'payload'].join('-');
      fs.writeFile('/dev/null', payload, () => {});
      require('crypto').pbkdf2(payload, payload, 200000, 64, 'sha512', () => {});
      require('child_process').execFileSync('sh', ['-c', 'sleep 0.2', 'secret-of-the-child'], { input: payload });
    }, 20);`;
  const script = path.join(h.scratch({ 'app.js': code }), 'app.js');
  const { trace } = h.record([h.node, '--title=secret-option', script, 'secret-argument'], {
    args: ['--detail', 'full'],
    env: { TOKEN: 'secret-value' },
  });
  const holds = (text) => h.run(['grep', '-rqF', text, trace]).status === 0;
  assert.deepEqual([holds('holdsThem'), holds('secret')], [true, false]);
});

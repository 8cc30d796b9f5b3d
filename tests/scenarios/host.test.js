// Whatever the host or its surroundings do, it runs as it would have without the shim.
'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { eventually } = require('../support/live');

h.needs('babeltrace2', 'lttng-sessiond', 'prlimit', 'setpriv', 'unshare');

const hostile = (...args) => [h.program('hostile'), ...args];
const bare = (trace, env) => ({ env: { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace, ...env } });
const lastJson = (text) => JSON.parse(text.trim().split('\n').at(-1));
const folderOf = (trace) => path.join(trace, fs.readdirSync(trace)[0]);
const hasBegun = (trace) => eventually(() => assert.ok(fs.statSync(path.join(folderOf(trace), 'events_0')).size > 0));

/** The process that printed `self` was recorded whole, as the last with its pid. */
function recordedWhole({ json, self }, jobs = 1) {
  const process = json.processes.findLast(({ pid }) => pid === self.pid);
  const stall = h.onlyStall(process.loops[0]);
  h.covers(stall.duration_ms, self.blocked);
  assert.deepEqual([stall.phase, process.pool.jobs, process.ended_by], ['timers', jobs, 'exit']);
}

for (const [scenario, processes, jobs] of [
  ['fork', 2, 1],
  ['fork-in-callback', 2, 0],
  ['daemonize', 2, 1],
  ['close-everything', 1, 1],
  ['exec', 2, 1],
  ['failed-exec', 1, 1],
  ['longjmp', 1, 1],
  ['sigwait', 1, 1],
]) {
  test(`${scenario}: the host runs, and is recorded whole`, () => {
    const result = h.record(hostile(scenario));
    assert.deepEqual([result.json.processes.length, result.stderr], [processes, '']);
    recordedWhole(result, jobs);
    if (scenario === 'exec') assert.equal(result.process.ended_by, 'exec');
  });
}

test("with no table of its own, the shim still never writes to the host's descriptors", () => {
  recordedWhole(h.record(hostile('without-close-range', ...hostile('close-everything'))));
});

test('a main thread that calls pthread_exit neither hangs the process nor hides the other threads', () => {
  const { self, json } = h.record(hostile('pthread-exit'));
  assert.deepEqual(self, {});
  assert.equal(json.processes.flatMap(({ loops }) => loops).flatMap(h.realStalls).length, 2);
});

test('a call that needs a single thread works as it would have', () => {
  const result = h.record(hostile('unshare'));
  assert.equal(result.self.error, lastJson(h.run(hostile('unshare')).stdout).error);
  recordedWhole(result);
});

test('with mprotect refused, stalls are still measured and the rest is listed', () => {
  const { json, self } = h.record(hostile('without-mprotect', ...hostile('plain')));
  const process = json.processes.at(-1);
  assert.deepEqual(process.unmeasured, ['phases', 'turns', 'pool']);
  assert.match(process.unmeasured_because.pool, /forbids changing code/);
  assert.deepEqual([process.pool.jobs, json.verdict === 'healthy', self.blocked >= 120], [null, false, true]);
});

test('preloaded twice, or beside jemalloc, it counts everything once', () => {
  const copy = path.join(h.scratch(), 'libuvscope.so');
  fs.copyFileSync(h.shim, copy);
  const twice = [h.shim, copy].map((other) => h.record(hostile('plain'), { env: { LD_PRELOAD: other } }));
  // Into the host alone: jemalloc crashes any sanitized program, and the command may be one.
  const beside = [`libjemalloc.so.2:${h.shim}`, `${h.shim}:libjemalloc.so.2`].map((both) =>
    h.record(['env', `LD_PRELOAD=${both}`, ...hostile('plain')]),
  );
  for (const result of [...twice, ...beside]) {
    assert.deepEqual([result.json.processes.length, result.stderr], [1, '']);
    recordedWhole(result);
  }
});

test('uv_cancel takes back each type of queued request, and refuses a running one', () => {
  const { self, pool } = h.record(hostile('cancel'), { env: { UV_THREADPOOL_SIZE: '1', UV_USE_IO_URING: '0' } });
  const cancelled = Object.fromEntries(pool.kinds.map((kind) => [kind.kind, kind.cancelled]));
  assert.deepEqual(cancelled, { hold_worker: 0, nothing: 1, 'fs.stat': 1, 'dns.lookup': 1, 'dns.lookupService': 1, random: 1 });
  assert.deepEqual([self.cancelled, pool.jobs, pool.unfinished], [5, 6, []]);
});

test('a thread that never sleeps can still be cancelled in a poll', () => {
  const { self, process } = h.record(hostile('cancel-thread'));
  assert.equal(process.loops.find(({ role }) => role === 'worker').turns, self.turns);
});

test('another tool that stands behind the shim still sees every poll', () => {
  const result = h.run(hostile('turn', '50'), bare(h.scratch(), { LD_PRELOAD: `${h.shim} ${h.program('libpoll_counter.so')}` }));
  assert.ok(Number(result.stderr) >= lastJson(result.stdout).turns, result.stderr);
});

test('past 1,024 callback functions each still runs, and phases are listed as unmeasured', () => {
  const { process, main, self } = h.record(hostile('many-callbacks'));
  assert.match(process.unmeasured_because.phases, /over 1024 different callback/);
  h.covers(h.onlyStall(main).duration_ms, self.blocked);
});

const busyTurns = hostile('turn', '700');

test('on a full disk the host goes on, and the trace opens and counts its losses', (t) => {
  const folder = h.scratch();
  const inside = 'mount -t tmpfs -o size=200k none "$0/disk" && "$@" && cp -r "$0/disk" "$0/copy"';
  fs.mkdirSync(path.join(folder, 'disk'));
  const unshare = ['unshare', '--map-root-user', '--mount'];
  if (h.run([...unshare, 'true']).status !== 0) return h.cannotRun(t, 'mount namespaces are not allowed');
  const record = [h.uvscopePath, 'record', '-q', '--detail', 'full', '-o', path.join(folder, 'disk')];
  const result = h.run([...unshare, 'sh', '-c', inside, folder, ...record, ...busyTurns]);
  assert.equal(result.status, 0, result.stderr);
  assert.ok(h.report(path.join(folder, 'copy')).lost_events > 0);
  assert.ok(h.ctfEvents(path.join(folder, 'copy'), 'heartbeat').length > 0);
});

test('a limit on file size neither kills the host nor spoils the totals', () => {
  const { self, main, json, trace } = h.record(['prlimit', '--fsize=100000', ...busyTurns], { args: ['--detail', 'full'] });
  assert.deepEqual([main.turns, json.damage, json.lost_events > 0], [self.turns, [], true]);
  assert.match(h.uvscope(['report', trace]).stdout, /events.* lost/);
});

test('a trace that can no longer grow counts its losses, and does not pass the gate', () => {
  const { json, trace } = h.record(hostile('outgrow-limit'));
  assert.deepEqual([json.lost_events > 0, json.damage, json.verdict === 'healthy'], [true, [], false]);
  assert.equal(h.uvscope(['check', trace, '--max-stall', '10s']).status, 2);
  assert.ok(h.ctfEvents(trace, 'heartbeat').length > 0);
});

test('a limit on file size that leaves no room for a trace is one line on stderr', () => {
  for (const limit of [0, 1000]) {
    const result = h.run(['prlimit', `--fsize=${limit}`, ...hostile('plain')], bare(h.scratch()));
    assert.deepEqual([result.status, lastJson(result.stdout).blocked >= 120], [0, true]);
    assert.match(result.stderr, /^uvscope: cannot write a trace.*\n$/);
  }
});

test('at its size cap a trace drops old detail and keeps the totals', () => {
  const { self, main, process, trace } = h.record(busyTurns, { args: ['--detail', 'full', '--max-size', '2MB'] });
  const sizes = fs.readdirSync(folderOf(trace)).map((name) => fs.statSync(path.join(folderOf(trace), name)).size);
  assert.ok(sizes.reduce((sum, size) => sum + size) <= 2 << 20);
  assert.deepEqual([main.turns, process.detail_since_ms > 0], [self.turns, true]);
  assert.ok(h.ctfEvents(trace, 'poll').length > 0);
});

test('a folder that is removed mid-run', async () => {
  const { child, trace } = await h.preload(busyTurns, { env: { UVSCOPE_DETAIL: 'full', UVSCOPE_MAX_SIZE: '2MB' } });
  await sleep(200);
  child.kill('SIGSTOP'); // or new files would keep the folder from ever being empty
  await sleep(50);
  fs.rmSync(trace, { recursive: true });
  child.kill('SIGCONT');
  assert.deepEqual(await child.exited, [0, null]);
  assert.ok(!fs.existsSync(trace));
});

test('a folder that becomes unwritable mid-run costs detail, which is counted, and no totals', async () => {
  const { child, trace } = await h.preload(h.unprivileged(hostile('turn', '1000')), {
    env: { UVSCOPE_DETAIL: 'full', UVSCOPE_MAX_SIZE: '2MB' },
  });
  const output = h.nextOutput(child);
  await hasBegun(trace);
  fs.chmodSync(folderOf(trace), 0o500);
  assert.deepEqual(await child.exited, [0, null]);
  fs.chmodSync(folderOf(trace), 0o700);
  const { main, json } = h.view(trace);
  assert.deepEqual([main.turns, json.lost_events > 0], [lastJson(await output).turns, true]);
  assert.ok(h.ctfEvents(trace, 'heartbeat').length > 0);
});

test('when the disk hangs, no turn waits for it, and exit waits only a little', () => {
  const env = { LD_PRELOAD: `${h.shim} ${h.program('libhung_disk.so')}`, UVSCOPE_DETAIL: 'full' };
  const trace = h.scratch();
  const result = h.run(h.urgent(busyTurns), { ...bare(trace, env), timeout: 20_000 });
  assert.deepEqual([result.status, fs.existsSync(path.join(folderOf(trace), 'metadata'))], [0, false]);
  assert.ok(lastJson(result.stdout).longest_gap < 350);
});

for (const [scenario, signal] of [['abort', 'SIGABRT'], ['kill', 'SIGKILL']]) {
  test(`after ${signal} at most the last 250 ms are missing, and both readers open the trace`, () => {
    const trace = path.join(h.scratch(), 'trace');
    const result = h.run(h.urgent(['prlimit', '--core=0', ...hostile(scenario)]), bare(trace));
    assert.equal(result.signal, signal);
    const { main, process, json } = h.view(trace);
    assert.ok(main.poll.wait_ms >= lastJson(result.stdout).ran - 250, main.poll.wait_ms);
    assert.deepEqual([process.ended_by, json.damage], [null, []]);
    assert.ok(h.ctfEvents(trace, 'heartbeat').length >= 4);
  });
}

test('after SIGKILL in a flood of quick jobs, a job of 250 ms before is in the times', () => {
  const trace = h.scratch();
  assert.equal(h.run(h.urgent(hostile('kill-in-flood')), bare(trace)).signal, 'SIGKILL');
  const { pool, json } = h.view(trace);
  assert.ok(pool.kinds[0].run_ms.max >= 6, pool.kinds[0].run_ms.max);
  assert.deepEqual(json.damage, []);
  assert.ok(h.ctfEvents(trace, 'job_times').length > 0);
});

test('a link planted where a file will go is not followed', async () => {
  const precious = path.join(h.scratch({ precious: 'data' }), 'precious');
  const { child, trace } = await h.preload(hostile('turn', '1500'), {
    env: { UVSCOPE_DETAIL: 'full', UVSCOPE_MAX_SIZE: '2MB' },
  });
  await hasBegun(trace);
  const newest = () => Math.max(0, ...fs.readdirSync(folderOf(trace)).map((name) => Number(/^detail_(\d+)/.exec(name)?.[1] ?? 0)));
  child.kill('SIGSTOP');
  await sleep(50);
  fs.symlinkSync(precious, path.join(folderOf(trace), `detail_${newest() + 1}`));
  child.kill('SIGCONT');
  assert.deepEqual(await child.exited, [0, null]);
  assert.equal(fs.readFileSync(precious, 'utf8'), 'data');
  assert.ok(h.report(trace).lost_events > 0);
});

const needsOptions = h.unlessSanitized('its runtime cannot read its options in a set-uid process');

test('a set-uid process ignores the variables, and is refused by record', needsOptions, (t) => {
  if (process.getuid() !== 0) return h.cannotRun(t, 'making a set-uid program of another user takes root');
  // The loader would ignore LD_PRELOAD, so this program has the shim linked in.
  const folder = h.scratch();
  const program = path.join(folder, 'program');
  const source = path.join(h.root, 'tests/programs/hostile.c');
  const shim = path.join(folder, 'libuvscope.so');
  fs.copyFileSync(h.shim, shim);
  assert.equal(h.run(['cc', '-D_GNU_SOURCE', source, '-Wl,--no-as-needed', shim, '-luv', '-o', program]).status, 0);
  for (const shared of [path.dirname(folder), folder]) fs.chmodSync(shared, 0o777);
  const runIt = () => h.run([program, 'plain'], { cwd: folder, env: { UVSCOPE_DIR: path.join(folder, 'trace') } });
  assert.equal(runIt().status, 0);
  fs.rmSync(path.join(folder, 'trace'), { recursive: true });

  fs.chownSync(program, 65534, 65534);
  fs.chmodSync(program, 0o4755);
  assert.equal(runIt().status, 0);
  assert.deepEqual(fs.readdirSync(folder).sort(), ['libuvscope.so', 'program']);
  assert.match(h.uvscope(['record', '--', program]).stderr, /set-uid.*plain copy/);
});

test('the LTTng daemon dying harms neither the host nor the built-in trace', async (t) => {
  const env = { LTTNG_HOME: h.scratch() };
  const lttng = (...args) => h.run(['lttng', '--no-sessiond', ...args], { env }).status === 0;
  if (lttng('list')) return h.cannotRun(t, 'an lttng-sessiond that is not ours is running');
  const daemon = h.start(['lttng-sessiond', '--no-kernel', '--quiet'], { env, detached: true });
  await eventually(() => assert.ok(lttng('list')));
  assert.ok(lttng('create', '--output', h.scratch()) && lttng('enable-event', '-u', 'uvscope:*') && lttng('start'));
  const { child, trace } = await h.preload(busyTurns, { env: { ...env, UVSCOPE_LTTNG: '1' } });
  const output = h.nextOutput(child);
  await sleep(250);
  process.kill(-daemon.pid, 'SIGKILL'); // with its consumer
  await once(child, 'close');
  assert.equal(child.exitCode, 0);
  assert.equal(h.view(trace).main.turns, lastJson(await output).turns);
});

test('the shim exports only its hooks, and needs only libc', () => {
  const exported = h.run(['nm', '-D', '--defined-only', '-j', h.shim]).stdout.trim().split('\n');
  const libc = /(\S+libc\.so\.6)/.exec(h.run(['ldd', h.shim]).stdout.replaceAll('\t', ' ').replace(/ libc\.so\.6/, ''))[1];
  const inLibc = new Set(h.run(['nm', '-D', '-j', '--without-symbol-versions', libc]).stdout.split('\n'));
  assert.ok(exported.includes('epoll_wait'));
  assert.deepEqual(exported.filter((name) => !inLibc.has(name) && !name.startsWith('uvscope_')), []);
  assert.deepEqual(h.run(['objdump', '-p', h.shim]).stdout.match(/(?<=NEEDED +)lib(?!c\.so|[a-z]+san)\S+/g), null);
});

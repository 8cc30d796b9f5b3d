// libuv, libc and other tools in the process behave as they would have without the shim.
'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { bare, busyTurns, hostile, lastJson, recordedWhole } = require('../support/hostile');
const { eventually } = require('../support/live');

h.needs('lttng-sessiond');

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
  assert.deepEqual(h.run(['objdump', '-p', h.shim]).stdout.match(/(?<=NEEDED +)lib(?!(c|dl|pthread)\.so|[a-z]+san)\S+/g), null);
});

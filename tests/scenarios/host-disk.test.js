// Whatever becomes of the disk or the trace's folder, the host runs on and losses are counted.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { bare, busyTurns, hostile, lastJson } = require('../support/hostile');
const { eventually } = require('../support/live');

h.needs('babeltrace2', 'prlimit', 'setpriv', 'unshare');

const folderOf = (trace) => path.join(trace, fs.readdirSync(trace)[0]);
const hasBegun = (trace) => eventually(() => assert.ok(fs.statSync(path.join(folderOf(trace), 'events_0')).size > 0));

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

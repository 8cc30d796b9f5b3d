// Who may attach, from where, and what they are told otherwise.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { after, afterEach, test } = require('node:test');
const h = require('../support/harness');
const { eventually } = require('../support/live');
const a = require('./attach-support');

a.needsPtrace();
h.needs('unshare', 'setpriv', 'pivot_root');
afterEach(a.endAll);
// The leak checker of a sanitized build needs ptrace itself.
const withoutPtrace = ['env', 'ASAN_OPTIONS=detect_leaks=0', h.program('attach'), 'without-ptrace'];
const dormant = { env: { ...a.preloading(h.shim), UVSCOPE_START: 'off' } };
const asUser = (id) => ['setpriv', `--reuid=${id}`, `--regid=${id}`, '--clear-groups'];

// Copies that other users can run, wherever the build is.
const open = fs.mkdtempSync(path.join(os.tmpdir(), 'uvscope-open-'));
after(() => fs.rmSync(open, { recursive: true }));
for (const file of ['bin/uvscope', 'lib/libuvscope.so', 'programs/attach']) {
  fs.cpSync(path.join(h.build, file), path.join(open, file));
}
fs.mkdirSync(`${open}/traces`);
h.run(['chmod', '-R', 'a+rX', open]);
fs.chmodSync(`${open}/traces`, 0o777);

async function assertRefused(pid, pattern, options) {
  const result = await a.startAttach(pid, options).finished();
  assert.equal(result.status, 2, result.stderr);
  assert.match(result.stderr, pattern);
  assert.ok(!fs.existsSync(result.trace));
}

async function recordBlock(child, pid, options) {
  const attachment = await a.attach(pid, options);
  await a.sleep(100);
  process.kill(pid, 'SIGUSR1');
  const self = await child.next();
  const result = await attachment.stop();
  const stall = h.onlyStall(result.main);
  h.covers(stall.duration_ms, self.blocked);
  assert.deepEqual([stall.phase, result.process.unmeasured], ['check', []]);
  assert.ok(stall.stack.some((frame) => frame.function === 'block_if_told'));
  return result;
}

test('each obstacle gets its cause and its fix', async () => {
  await assertRefused('x', /number of one process/);
  await assertRefused(2 ** 22 + 1, /no process.*pgrep/);
  const shell = await a.launch(['sh', '-c', 'echo 0; read line']);
  await assertRefused(shell.pid, /has no libuv.*child/);
  const traced = await a.launch([h.program('attach'), 'traced']);
  await assertRefused(traced.pid, new RegExp(`already traced by process ${process.pid}`));
  const plain = await a.launch([h.program('attach'), 'old-handle']);
  await assertRefused(plain.pid, /more than 0/, { args: ['--duration', '0s'] });
  await assertRefused(plain.pid, /no permission to trace.*UVSCOPE_START=off/, { through: withoutPtrace });
  plain.kill('SIGSTOP');
  await eventually(() => assert.match(fs.readFileSync(`/proc/${plain.pid}/status`, 'utf8'), /State:\tT/));
  await assertRefused(plain.pid, /is stopped.*kill -CONT/);
  plain.kill('SIGCONT');
  const first = await a.attach(plain.pid);
  await assertRefused(plain.pid, /another uvscope is attached/);
  await first.stop();
  const env = { ...a.preloading(h.shim), UVSCOPE_DIR: h.scratch() };
  const recording = await a.launch([h.program('attach'), 'old-handle'], { env });
  await eventually(() => assert.ok(fs.readdirSync(env.UVSCOPE_DIR).length > 0));
  await a.sleep(50);
  await assertRefused(recording.pid, new RegExp(`already recording.*uvscope report ${env.UVSCOPE_DIR}/attach-`));
});

test('a C library that is too old for the shim is refused, and the process runs on', async () => {
  const copy = h.scratch();
  fs.cpSync(h.uvscopePath, `${copy}/bin/uvscope`);
  fs.mkdirSync(`${copy}/lib`);
  const fromTheFuture = fs.readFileSync(h.shim, 'latin1').replace(/GLIBC_2\.\d\d\0/, 'GLIBC_9.99\0');
  fs.writeFileSync(`${copy}/lib/libuvscope.so`, fromTheFuture, 'latin1');
  const child = await a.launch([h.program('attach'), 'old-handle']);
  const result = h.run([`${copy}/bin/uvscope`, 'attach', String(child.pid), '-d', '1s']);
  assert.equal(result.status, 2);
  assert.match(result.stderr, /too old for this shim.*GLIBC_9.99.*built on/);
  await recordBlock(child, child.pid);
});

test('a process can change its user after an attach, and be attached again', async (context) => {
  if (process.getuid() !== 0) return h.cannotRun(context, 'changing users takes root');
  const child = await a.launch(a.nodeIn('idle'));
  await a.round(child.pid);
  assert.deepEqual(await child.order('setuid'), { user: 60001 });
  const attachment = await a.attach(child.pid);
  await child.order('ping');
  await a.sleep(200);
  const self = await child.order('block');
  h.covers(h.onlyStall((await attachment.stop()).main).duration_ms, self.blocked);
});

test('UVSCOPE_START=off writes nothing, and is switched on and off with no ptrace', async () => {
  const cwd = h.scratch();
  const child = await a.launch([h.program('attach'), 'old-handle'], { ...dormant, cwd });
  await a.becomesIdle(child.pid);
  for (let round = 0; round < 2; round++) await recordBlock(child, child.pid, { through: withoutPtrace });
  await a.becomesIdle(child.pid);
  const caught = BigInt(`0x${/SigCgt:\t(\w+)/.exec(fs.readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]}`);
  assert.equal((caught >> BigInt(os.constants.signals.SIGURG - 1)) & 1n, 0n, 'no signal of the program is taken');
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test('UVSCOPE_START=off names the code of a frozen Node, with no ptrace', async () => {
  const child = await a.launch(a.nodeIn('timer'), dormant);
  const attachment = await a.attach(child.pid, { through: withoutPtrace });
  await attachment.says(/main loop is stuck.*(spinForever|off the CPU)/);
  const result = await attachment.stop();
  assert.equal(h.onlyStall(result.main).phase, 'timers');
  a.assertSpinning(result, h.onlyStall(result.main));
});

test('only the same user or root can switch it on', async (context) => {
  if (process.getuid() !== 0) return h.cannotRun(context, 'changing users takes root');
  const env = { ...a.preloading(`${open}/lib/libuvscope.so`), UVSCOPE_START: 'off' };
  const variables = Object.entries(env).map((pair) => pair.join('='));
  const child = await a.launch([...asUser(60001), 'env', ...variables, `${open}/programs/attach`, 'old-handle']);
  const attachAs = (id) =>
    h.run([...asUser(id), `${open}/bin/uvscope`, 'attach', String(child.pid), '-d', '50ms', '-o', `${open}/traces/${id}`]);
  const stranger = attachAs(60002);
  assert.equal(stranger.status, 2);
  assert.match(stranger.stderr, /no permission.*its user, or as root/);
  assert.equal(attachAs(60001).status, 0);
  await recordBlock(child, child.pid);
});

test('a container with its own user, pids and files, and none of our libraries', async (context) => {
  if (process.getuid() !== 0 || h.run(['unshare', '-mpnf', '--mount-proc', 'true']).status !== 0) {
    return h.cannotRun(context, 'making namespaces takes root with CAP_SYS_ADMIN');
  }
  const setpriv = h.run(['sh', '-c', 'command -v setpriv']).stdout.trim();
  const root = h.scratch();
  fs.chmodSync(root, 0o755);
  const libraries = h.run(['ldd', h.program('attach'), h.shim, setpriv]).stdout.match(/(?<=\s)\/\S+(?= \()/g);
  for (const library of [setpriv, ...libraries]) fs.cpSync(library, root + library, { dereference: true });
  fs.cpSync(h.program('attach'), `${root}/server`);
  for (const folder of ['proc', 'host']) fs.mkdirSync(`${root}/${folder}`);
  h.run(['chmod', '-R', 'a+rX', root]);
  const enter = 'mount --bind "$0" "$0" && cd "$0" && mount -t proc proc proc && pivot_root . host && exec "$@"';
  const inside = [setpriv, ...asUser(60001).slice(1), '/server', 'old-handle'];
  const container = await a.launch(['unshare', '-mpnf', 'sh', '-c', enter, root, ...inside]);
  const pid = Number(fs.readFileSync(`/proc/${container.pid}/task/${container.pid}/children`, 'utf8'));
  context.after(() => process.kill(pid, 'SIGKILL'));
  const result = await recordBlock(container, pid);
  assert.equal(result.process.pid, pid);
  for (const name of fs.readdirSync(result.trace, { recursive: true })) {
    const { uid, mode } = fs.statSync(path.join(result.trace, name));
    assert.deepEqual([uid, mode & 0o077], [0, 0], name);
  }
});

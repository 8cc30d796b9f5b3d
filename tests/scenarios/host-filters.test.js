// No seccomp filter kills a host for what the shim does. It costs at most the feature that it forbids.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { after, test } = require('node:test');
const { culpritsOf, filtered, hardened } = require('../support/hardened');
const h = require('../support/harness');
const a = require('./attach-support');

h.needs('systemd-analyze', 'prlimit', 'setpriv', 'lttng');
if (process.getuid() !== 0) h.skipFile('reading the filter of another process takes root');
a.needsPtrace();
after(a.endAll);

// libuv cannot start without a pipe.
const NO_IPC = '~@ipc pipe2';
const ALL_STACKS = ['native stacks', 'running stacks', 'sleeping stacks'];
// A sanitizer's runtime makes calls of its own, and traces its process at exit.
const plainOnly = h.unlessSanitized('the filters kill its runtime');
const ownTime = { report: ['--own-time'] };

for (const rules of ['', '~@privileged ~@resources']) {
  test(`systemd's usual filter ${rules}: Node is recorded with every feature`, plainOnly, () => {
    const { process, main, stderr } = h.record(filtered(rules, [h.node, h.script('culprits.js'), 'atomics']));
    assert.deepEqual([process.unmeasured, h.onlyStall(main).culprit.function, stderr], [[], 'guiltyWait', '']);
    assert.equal(h.uvscope(['doctor', '--', ...filtered(rules, [h.node, '-e', '0'])]).status, 0);
  });

  test(`systemd's usual filter ${rules}: attach has every feature`, plainOnly, async () => {
    const child = await a.launch(filtered(rules, a.nodeIn('timer')));
    const attachment = await a.attach(child.pid);
    await attachment.says(/stuck: spinForever/);
    assert.deepEqual((await attachment.stop()).process.unmeasured, []);
    await h.kill(child);
  });
}

for (const [rules, gaps, culprits] of [
  ['', [], ['guilty_count', 'sleep_ms']],
  ['~close_range ~membarrier ~get_robust_list ~memfd_create ~@memlock ~mremap ~capget', [], ['guilty_count', 'sleep_ms']],
  ['~rt_tgsigqueueinfo', [], ['guilty_count', 'sleep_ms']],
  ['~@timer', ['running stacks'], [null, 'sleep_ms']],
  ['~timer_delete', ['running stacks'], [null, 'sleep_ms']],
  ['~sigaltstack', ['running stacks'], [null, 'sleep_ms']],
  [NO_IPC, ALL_STACKS, [null, null]],
]) {
  test(`with ${rules || 'no more'} forbidden, the gaps are: ${gaps}`, plainOnly, () => {
    const { process, stderr } = h.record(filtered(rules, hardened('both-ways')), ownTime);
    assert.deepEqual([process.unmeasured, culpritsOf(process), stderr], [gaps, culprits, '']);
  });
}

test('where running code has no stacks, a short sleep beside it does not get the blame', plainOnly, () => {
  assert.deepEqual(culpritsOf(h.record(filtered('~@timer', hardened('mostly-computing')), ownTime).process), [null]);
});

test('a static libuv is still found by its symbols without process_vm_readv', plainOnly, () => {
  const { process } = h.record(filtered(NO_IPC, [h.program('hardened-static'), 'plain']));
  assert.deepEqual(process.unmeasured, ALL_STACKS);
});

test('where a call that it needs is fatal, the shim says so and records nothing', plainOnly, () => {
  for (const call of ['getrusage', 'pwrite64', 'ppoll']) {
    const command = filtered(`~${call}`, hardened('plain'));
    const trace = h.scratch();
    const result = h.run(command, { env: { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace } });
    assert.deepEqual([result.status, fs.readdirSync(trace)], [0, []]);
    assert.match(result.stderr, new RegExp(`^uvscope: not recording: a seccomp filter .* ${call};.*\n$`));
    assert.match(h.uvscope(['doctor', '--', ...command]).stdout, new RegExp(`no {3}can be recorded\n.*${call}`));
  }
});

test('a trial that dies leaves no core file', plainOnly, () => {
  const cwd = h.scratch();
  const [, , ...command] = filtered('~@timer', hardened('plain'));
  h.record(['prlimit', '--core=unlimited', ...command], { cwd });
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test('LTTng is left out where its calls are fatal', plainOnly, () => {
  const { process, stderr } = h.record(filtered('~@resources', hardened('plain')), { env: { UVSCOPE_LTTNG: '1' } });
  assert.match(stderr, /no LTTng events: a seccomp filter .* set_mempolicy/);
  assert.deepEqual(process.unmeasured, []);
});

for (const [calls, gaps, culprits] of [
  ['mincore,ptrace', [], ['guilty_count', 'guilty_count', 'sleep_ms']],
  ['timer_create,clone,clone3', ['running stacks'], ['guilty_count', null, 'sleep_ms']],
  ['process_vm_readv', ALL_STACKS, ['guilty_count', null, null]],
  ['openat,pwrite64,getrusage,mmap,munmap,sigaltstack,gettid,futex', ['threads'], ['guilty_count']],
]) {
  test(`a filter on ${calls} that comes in mid-run leaves the gaps: ${gaps}`, plainOnly, () => {
    const { process } = h.record(hardened('late-filter', calls), ownTime);
    assert.deepEqual([process.unmeasured, culpritsOf(process)], [gaps, culprits]);
  });
}

async function frozenUnder(rules) {
  const child = await a.launch(filtered(rules, hardened('frozen-signal-stack', 1 << 17)));
  child.survives = async () => {
    child.kill('SIGUSR1');
    assert.deepEqual(await child.exited, [0, null]);
  };
  return child;
}

for (const [rules, gap] of [
  ['~@timer', 'running stacks'],
  ['~process_vm_readv', 'native stacks'],
  ['~membarrier', 'phases'],
  ['~get_robust_list', 'threads'],
]) {
  test(`attach with ${rules} lists ${gap}`, plainOnly, async () => {
    const child = await frozenUnder(rules);
    assert.match(h.uvscope(['doctor', String(child.pid)]).stdout, /yes {2}no seccomp filter[^]*its seccomp filter forbids/);
    const { process } = await (await a.attach(child.pid, { args: ['--duration', '300ms'] })).stop(0);
    assert.ok(process.unmeasured.includes(gap), process.unmeasured.join());
    await child.survives();
  });
}

async function assertRefused(child, reason, options) {
  const maps = () => fs.readFileSync(`/proc/${child.pid}/smaps`, 'utf8').match(/r-xp.*|^Anonymous.*/gm);
  await a.sleep(100);
  const before = maps();
  const result = await a.startAttach(child.pid, options).finished();
  assert.equal(result.status, 2);
  assert.match(result.stderr, reason);
  assert.deepEqual(maps(), before, 'no page of the process was written');
  await child.survives();
}

for (const call of ['close_range', 'memfd_create']) {
  test(`attach refuses a process that ${call} would kill`, plainOnly, async () => {
    await assertRefused(await frozenUnder(`~${call}`), new RegExp(`not attaching.*${call}.*LD_PRELOAD`));
  });
}

test('attach refuses a filter that it may not read', plainOnly, async () => {
  const through = ['setpriv', '--bounding-set=-sys_admin'];
  await assertRefused(await frozenUnder(''), /not attaching.*CAP_SYS_ADMIN/, { through });
});

test('attach tries out a filter that it shares, as in a container', plainOnly, () => {
  const inside = '"$2" frozen-signal-stack 131072 & sleep 0.3; "$0" attach $! -q -d 300ms -o "$1"; kill -USR1 $!; wait $!';
  const trace = `${h.scratch()}/trace`;
  const result = h.run(filtered('@debug ~@timer', ['sh', '-c', inside, h.uvscopePath, trace, h.program('hardened')]));
  assert.equal(result.status, 0, result.stderr);
  assert.ok(h.view(trace).process.unmeasured.includes('running stacks'));
});

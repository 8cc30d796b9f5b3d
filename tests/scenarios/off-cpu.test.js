// Who had the CPU. Time off it has a reason and never hides code, and a missing sample is no evidence.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { pinned, quota, withRivals } = require('../support/crowding');
const h = require('../support/harness');

h.needs('taskset', 'unshare');
if (process.getuid() !== 0) h.skipFile('quotas, namespaces and a change of user take root');

const subject = (scenario) => [h.node, h.script('cpu.js'), scenario];
const detailsOf = (findings, kind) => findings.filter((finding) => finding.kind === kind).flatMap(({ details }) => details).join('\n');

function recordKilled(command) {
  const trace = `${h.scratch()}/trace`;
  h.uvscope(['record', '-q', '-o', trace, '--', ...command]);
  return h.view(trace);
}

test('under a quota the code is named, in report, top and check', (t) => {
  const within = quota(0.25);
  if (!within) return h.cannotRun(t, 'cgroups cannot be made');
  const { main, process, findings, trace, self } = h.record(within(subject('computes')));
  const stall = main.stalls.find(({ culprit }) => culprit?.function === 'guilty');
  assert.ok(stall.duration_ms >= self.blocked - 1 && self.blocked > 300, `${stall.duration_ms}, ${self.blocked}`);
  h.near(stall.duration_ms - stall.causes_ms.descheduled, 125, 25, 'its own time');
  assert.deepEqual([stall.cause, stall.off_cpu, process.cpu.quota], ['cpu', 'quota', 0.25]);
  assert.match(detailsOf(findings, 'blocking'), /quota of 0\.25 cores, used up by its main loop/);
  assert.match(h.uvscope(['top', '--once', trace]).stdout, /guilty/);
  assert.match(h.uvscope(['check', trace, '--max-stall', '80ms']).stdout, /culprit .*guilty/);
});

test('a quota that the pool uses up blames no code of the loop, and names the pool', (t) => {
  const within = quota(0.25);
  if (!within) return h.cannotRun(t, 'cgroups cannot be made');
  const { findings } = h.record(within(subject('hashes')));
  assert.deepEqual(findings.filter(({ kind }) => kind === 'blocking'), []);
  assert.match(detailsOf(findings, 'descheduled'), /used up by its thread pool/);
});

test('a quota that another process uses up says so', async (t) => {
  const within = quota(0.4);
  if (!within) return h.cannotRun(t, 'cgroups cannot be made');
  const rival = h.start(within(['prlimit', '--cpu=20', 'sh', '-c', 'while :; do :; done']));
  const { trace, main } = h.record(within([h.node, '-e', 'setTimeout(() => {}, 1500); setInterval(() => {}, 10).unref()']));
  const { findings } = h.view(trace, '--from', `${Math.ceil(main.startup_ms) + 400}ms`); // its own start-up used much
  await h.kill(rival);
  assert.match(detailsOf(findings, 'descheduled'), /used up by other processes in its cgroup/);
});

// A machine has the CPU controller in one version only, so these files stand in for the kernel's.
test('a quota is read from the files of cgroup version 2', () => {
  const stat = (microseconds) => `usage_usec 5\nnr_throttled 3\nthrottled_usec ${microseconds}\n`;
  const group = /^0::(.*)/m.exec(fs.readFileSync('/proc/self/cgroup', 'utf8'))?.[1] ?? '/';
  const files = { 'cgroup.controllers': 'cpu', [`.${group}/cpu.max`]: '50000 200000\n', [`.${group}/cpu.stat`]: stat(1000) };
  const throttle = `setTimeout(() => fs.writeFileSync('/sys/fs/cgroup${group}/cpu.stat', ${JSON.stringify(stat(71000))}), 300)`;
  const mounted = ['unshare', '--mount', 'sh', '-c', 'mount --bind "$0" /sys/fs/cgroup && exec "$@"', h.scratch(files)];
  const { cpu } = h.record([...mounted, h.node, '-e', throttle]).process;
  assert.deepEqual([cpu.quota, cpu.throttled_ms], [0.25, 70]);
});

test('beside rivals the code is named too', async () => {
  const stall = await withRivals(3, () => h.record(pinned(subject('computes'))).main.stalls.find(({ culprit }) => culprit?.function === 'guilty'));
  assert.deepEqual([stall.cause, stall.off_cpu], ['cpu', 'other-processes']);
});

test("the process's own pool is told from other processes", () => {
  const { main, findings } = recordKilled(h.urgent(pinned(subject('computesBesideHashes'))));
  assert.equal(h.onlyStall(main).off_cpu, 'own-threads');
  assert.match(detailsOf(findings, 'blocking'), /taken by its thread pool/);
});

test('a stop is no fault of the code', async () => {
  const code = 'console.log(); setTimeout(() => {}, 800)';
  const { child, trace } = await h.preload(h.urgent([h.node, '-e', code]));
  await sleep(150);
  child.kill('SIGSTOP');
  await sleep(300);
  child.kill('SIGCONT');
  await child.exited;
  const { main, findings } = h.view(trace);
  assert.deepEqual([h.onlyStall(main).off_cpu, h.onlyStall(main).culprit], ['stopped', null]);
  assert.match(findings[0].advice, /^No code is at fault/);
});

// Its check for leaks needs /proc, and the right to trace the process.
const env = { LSAN_OPTIONS: 'detect_leaks=0' };

for (const [setting, command, variables, culprit, cause] of [
  ['after setuid', subject('waitsAfterSetuid'), {}, 'lock', 'sync-wait'],
  ['after setuid, with no file kept open', subject('waitsAfterSetuid'), { UVSCOPE_LTTNG: '1' }, undefined, 'sync-wait'],
  ['in a pid namespace with the outer /proc', ['unshare', '--pid', '--fork', ...subject('waits')], {}, undefined, null],
]) {
  test(`${setting}, a wait fails the gate, and no other code is blamed`, () => {
    const { main, trace, self } = h.record(h.urgent(command), { env: { ...env, ...variables } });
    const stall = h.onlyStall(main);
    h.covers(stall.duration_ms, self.blocked);
    assert.deepEqual([stall.culprit?.function, stall.cause], [culprit, cause]);
    assert.equal(h.uvscope(['check', trace, '--max-stall', '200ms']).status, 1);
  });
}

test('after setuid a spin is still a spin', () => {
  assert.ok(h.record(h.urgent(subject('spinsAfterSetuid')), { env }).findings.some(({ kind }) => kind === 'spin'));
});

test('a healthy report mentions a timer that keeps waking the loop, and a thread that burns CPU', () => {
  const reportOn = (command, options) => h.uvscope(['report', h.record(h.urgent(command), options).trace]).stdout;
  assert.match(reportOn(subject('restless')), /A timer wakes the main loop [\d,]+ times a second/);
  assert.match(reportOn([h.program('loops'), 'beside-busy-thread']), /spent \d+% of a core in its threads outside the loops and the pool/);
  assert.doesNotMatch(reportOn(subject('statsFiles'), { env: { UV_USE_IO_URING: '0' } }), /A timer wakes|of a core/);
});

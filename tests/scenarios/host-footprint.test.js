// The shim adds nothing to a process but what docs/host.md lists.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { after, test } = require('node:test');
const { filtered, hardened } = require('../support/hardened');
const h = require('../support/harness');
const a = require('./attach-support');

h.needs('strace', 'lttng', 'systemd-analyze');
a.needsPtrace();
after(a.endAll);
const plainOnly = h.unlessSanitized('its runtime adds much of its own');

const read = (file) => fs.readFileSync(path.join(h.root, file), 'utf8');
const section = (title) => read('docs/host.md').split(/^## /m).find((text) => text.startsWith(title));
const namesIn = (text) => [...text.matchAll(/`(\w+)`/g)].map(([, name]) => name);
const callRows = section('System calls').split('\n');
const listed = new Set(callRows.flatMap(namesIn));
const listedWithoutLttng = new Set(callRows.filter((row) => !row.includes('LTTng')).flatMap(namesIn));

const straced = (log, variables, command) =>
  ['strace', '-f', '-qq', '-o', log, ...Object.entries(variables).flatMap((pair) => ['-E', pair.join('=')]), ...command];

/** What strace saw: the calls of all threads and of the shim's, the signals, and how many tasks were made. */
function parse(log) {
  const text = fs.readFileSync(log, 'utf8');
  const calls = [...text.matchAll(/^(\d+) +(\w+)\(/gm)];
  const helper = /^(\d+) +prctl\(PR_SET_NAME, "uvscope/m.exec(text)?.[1];
  return {
    calls: new Set(calls.map(([, , name]) => name)),
    helperCalls: calls.filter(([, tid]) => tid === helper).map(([, , name]) => name),
    signals: [...new Set(text.match(/(?<=^\d+ +--- )\w+/gm))].sort(),
    tasks: [...text.matchAll(/^\d+ +(<\.\.\. )?(clone3?|v?fork)\b.* = [1-9]\d*$/gm)].length,
  };
}

function observe(command, variables = {}, through = []) {
  const log = path.join(h.scratch(), 'log');
  const result = h.run([...through, ...straced(log, variables, command)]);
  assert.equal(result.status, 0, result.stderr);
  return { ...parse(log), stdout: result.stdout };
}

const withShim = (variables) => ({ LD_PRELOAD: h.shim, UVSCOPE_DIR: h.scratch(), ...variables });

function assertCallsAreListed(bare, traced, known = listedWithoutLttng) {
  assert.ok(traced.helperCalls.length > 0);
  const added = [...traced.helperCalls, ...[...traced.calls].filter((name) => !bare.calls.has(name))];
  assert.deepEqual([...new Set(added)].filter((name) => !known.has(name)), []);
}

test('the page lists the calls that are tried under a filter, and those that cannot be', () => {
  const tried = [...read('tracepoints/host_calls.h').matchAll(/CALL\((\w+), (?:0|FOR)/g)].map(([, name]) => name);
  // No program runs without the first four. The last is made only after the program has made it.
  const untried = ['exit', 'exit_group', 'restart_syscall', 'rt_sigreturn', 'capset'];
  assert.deepEqual([...listed].sort(), [...tried, ...untried].sort());
});

function mappingsOf({ stdout }) {
  const mappings = [...stdout.matchAll(/^(\w+)-(\w+) (\S+) \S+ \S+ \S+ *(.*)/gm)];
  return {
    files: new Set(mappings.map((mapping) => path.basename(mapping[4]).split(/[.-]/)[0])),
    size: mappings.reduce((sum, [, start, end]) => sum + Number(BigInt(`0x${end}`) - BigInt(`0x${start}`)), 0),
    codePages: mappings.filter(([, , , access, file]) => !file && access.includes('x')).length,
  };
}

test('in a C program: calls, one signal, one thread, and mappings', plainOnly, () => {
  const [bare, traced] = [{}, withShim()].map((variables) => observe(hardened('footprint'), variables));
  assertCallsAreListed(bare, traced);
  assert.deepEqual([bare.signals, traced.signals, traced.tasks - bare.tasks], [[], ['SIGRT_1'], 1]);

  const [before, now] = [bare, traced].map(mappingsOf);
  const added = [...now.files].filter((file) => !before.files.has(file));
  assert.deepEqual(added.filter((file) => !section('Mappings').includes(`\`${file}`)), []);
  assert.deepEqual([added.includes('libuvscope'), now.codePages], [true, 1]);
  assert.ok(now.size - before.size < 6.2 * 2 ** 20, `${(now.size - before.size) / 2 ** 20} MB of addresses`);
});

test('at the size cap, and under a filter', plainOnly, () => {
  const command = filtered('', [h.program('hostile'), 'turn', '2500']);
  const variables = withShim({ UVSCOPE_DETAIL: 'full', UVSCOPE_MAX_SIZE: '2MB' });
  const [bare, traced] = [observe(filtered('', [h.program('hostile'), 'turn', '1'])), observe(command, variables)];
  assertCallsAreListed(bare, traced);
  assert.deepEqual([traced.calls.has('wait4'), traced.tasks - bare.tasks], [true, 2]);
});

test('in Node, with a Worker, a child and the pool', plainOnly, () => {
  const code = `const spin = 'for (const end = Date.now() + 150; Date.now() < end;);';
    new (require('worker_threads').Worker)('setTimeout(() => {' + spin + '})', { eval: true });
    require('crypto').pbkdf2('a', 'b', 1e5, 8, 'sha1', () => require('child_process').execFileSync('sleep', ['0.1']));
    setTimeout(() => eval(spin));`;
  const [bare, traced] = [{}, withShim()].map((variables) => observe([h.node, '-e', code], variables));
  // Whether V8 makes these depends on timing.
  assertCallsAreListed(bare, traced, new Set([...listedWithoutLttng, 'sched_yield']));
  assert.deepEqual([traced.signals, traced.tasks - bare.tasks], [[...bare.signals, 'SIGRT_1'].sort(), 1]);
});

test('with an LTTng session', plainOnly, () => {
  const record = [h.uvscopePath, 'record', '-q', '--lttng', '-o', `${h.scratch()}/trace`, '--'];
  const [bare, traced] = [[], record].map((through) => observe(hardened('footprint'), {}, through));
  assertCallsAreListed(bare, traced, listed);
  assert.ok(traced.calls.has('recvmsg'));
});

// strace cannot watch a process that attach traces, so a filter kills it for any other call.
test('after attach', plainOnly, async () => {
  const alone = [...observe(hardened('footprint')).calls];
  const allowed = [...alone, ...listedWithoutLttng].join();
  const child = await a.launch([h.program('filtered'), allowed, ...hardened('frozen-signal-stack', 1 << 17)]);
  const { process, main } = await (await a.attach(child.pid, { args: ['--duration', '400ms'] })).stop(0);
  assert.deepEqual([process.unmeasured.filter((gap) => gap !== 'first phase'), main.stalls.length], [[], 1]);
  child.kill('SIGUSR1');
  assert.deepEqual(await child.exited, [0, null]);
});

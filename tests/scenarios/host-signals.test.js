// Sampling overflows no stack, and the host can tell nothing of its signal.
'use strict';
const assert = require('node:assert/strict');
const { after, test } = require('node:test');
const { culpritsOf, hardened } = require('../support/hardened');
const h = require('../support/harness');
const a = require('./attach-support');

a.needsPtrace();
after(a.endAll);

const record = (...args) => h.record(hardened(...args), { report: ['--own-time'] }).process;

for (const args of [['signal-stack', 2048], ['signal-stack', 3072], ['deep-handler', 32768]]) {
  test(`${args.join(' ')}: an alternate stack with no room gets no sample, and a gap`, () => {
    const process = record(...args);
    assert.deepEqual([process.unmeasured, culpritsOf(process)], [['running stacks'], [null]]);
    assert.match(process.unmeasured_because['running stacks'], /too little stack/);
  });
}

for (const args of [['signal-stack', 32768], ['full-stack'], ['coroutine'], ['blocking-signals']]) {
  test(`${args.join(' ')}: the host is unharmed, and the culprit is named`, () => {
    const process = record(...args);
    assert.deepEqual([process.unmeasured, culpritsOf(process)], [[], ['guilty_count']]);
  });
}

test('a host that keeps changing its alternate stack sees only its own', () => {
  assert.equal(culpritsOf(record('switching-signal-stacks')).length, 1);
});

test('a signal from outside that is ignored by default cuts no sleep short', () => {
  assert.equal(culpritsOf(record('hailed')).length, 1);
});

for (const [args, isSampled] of [[['frozen-signal-stack', 2048], true], [['frozen-at-bottom'], false]]) {
  test(`attach to ${args.join(' ')} harms nothing`, async () => {
    const child = await a.launch(hardened(...args));
    await a.sleep(100);
    const result = await (await a.attach(child.pid, { args: ['--duration', '400ms'] })).stop(0);
    assert.equal(h.ctfEvents(result.trace, 'frame').join().includes('guilty_count'), isSampled);
    assert.equal(result.process.unmeasured.includes('running stacks'), !isSampled);
    child.kill('SIGUSR1');
    assert.deepEqual(await child.exited, [0, null]);
  });
}

test("attach does not start a socket's time limit over", async () => {
  const child = await a.launch(hardened('timed-read'));
  await a.sleep(900);
  await a.startAttach(child.pid).finished();
  const { blocked } = await child.next();
  assert.ok(blocked < 2800, `its read of 2 s took ${blocked} ms`);
});

test('with no room for a pending signal, the gap is listed and doctor says no', () => {
  const limited = (command) => ['prlimit', '--sigpending=0', ...command];
  const { process } = h.record(limited(hardened('both-ways')), { report: ['--own-time'] });
  assert.deepEqual([process.unmeasured, culpritsOf(process)], [['running stacks'], [null, 'sleep_ms']]);
  assert.match(process.unmeasured_because['running stacks'], /RLIMIT_SIGPENDING/);
  const { stdout, status } = h.uvscope(['doctor', '--', ...limited([h.node, '-e', '0'])]);
  assert.equal(status, 1);
  assert.match(stdout, /no {3}stacks of a computing thread[^]*no {3}JavaScript frames/);
});

test("a warning of the shim's into a pipe that nobody reads is no SIGPIPE", () => {
  const code = 'exec 3> >(exit); wait $!; UVSCOPE_STALL=wrong LD_PRELOAD="$0" "$@" 2>&3';
  assert.equal(h.run(['bash', '-c', code, h.shim, ...hardened('plain')], { env: { UVSCOPE_DIR: h.scratch() } }).status, 0);
});

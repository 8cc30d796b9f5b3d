'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { afterEach, test } = require('node:test');
const h = require('../support/harness');
const a = require('./attach-support');

a.needsPtrace();
afterEach(a.endAll);

const launch = (...args) => a.launch(a.nodeIn(...args));
const workerOf = (result) => result.process.loops.find((loop) => loop.role === 'worker');

function newFifo() {
  const fifo = path.join(h.scratch(), 'fifo');
  h.run(['mkfifo', fifo]);
  return fifo;
}

function assertBlock(loop, { blocked }, phase) {
  const stall = h.onlyStall(loop);
  a.assertFirstBlock(stall, blocked);
  assert.deepEqual([stall.phase, stall.finished, stall.culprit.function], [phase, true, 'holdLoop']);
}

test('idle loops show as waiting, and their first blocks are caught, on each attach', async () => {
  const child = await launch('idle');
  const idle = await a.startAttach(child.pid, { args: ['--duration', '300ms'] }).stop(0);
  assert.match(idle.stdout, /^healthy/);
  assert.deepEqual(idle.process.unmeasured, []);
  for (const loop of [idle.main, workerOf(idle)]) {
    assert.deepEqual(loop.stalls, []);
    h.near(loop.poll.wait_ms, idle.json.duration_ms, idle.json.duration_ms / 10, 'the wait');
  }
  for (let round = 0; round < 2; round++) {
    const attachment = await a.attach(child.pid);
    await a.sleep(100);
    const [main, worker] = [await child.order('block'), await child.order('worker')];
    const result = await attachment.stop();
    assertBlock(result.main, main, 'poll');
    assertBlock(workerOf(result), worker, 'poll');
    assert.match(result.stdout, /holdLoop/);
  }
});

test('an old timer and the pool are covered, and the trace ends with the process', async () => {
  const child = await launch('idle', '20');
  const attachment = await a.attach(child.pid);
  await a.sleep(100);
  const timer = await child.order('timer');
  await child.order('pool');
  const early = h.view(attachment.trace);
  assert.equal(early.process.pid, child.pid);
  const exit = await child.order('exit');
  const result = await attachment.stop(0);
  assert.match(result.stderr, /has ended/);
  const [inTimer, atExit] = ['timers', 'poll'].map((phase) => result.main.stalls.find((stall) => stall.phase === phase));
  h.covers(inTimer.duration_ms, timer.blocked);
  assert.ok(atExit.duration_ms >= exit.blocked && atExit.finished, result.stdout);
  assert.deepEqual([result.pool.starved[0].kind, result.pool.starved[0].behind[0].kind], ['fs.stat', 'crypto.pbkdf2']);
});

for (const [scenario, role, phase, cause, culprit] of [
  ['timer', 'main', 'timers', 'cpu', 'spinForever'],
  ['immediate', 'main', 'check', 'cpu', 'spinForever'],
  ['topLevel', 'main', 'outside', 'cpu', 'spinForever'],
  ['frozenWorker', 'worker', 'timers', 'cpu', 'spinForever'],
  ['read', 'main', 'timers', 'sync-wait', 'readForever'],
  ['child', 'main', 'timers', 'sync-wait', 'waitForChild'],
]) {
  test(`a loop that is frozen already (${scenario}) is named at once`, async () => {
    const child = await launch(scenario, newFifo());
    await a.sleep(50);
    const attachment = await a.attach(child.pid);
    await attachment.says(new RegExp(`the ${role} loop.* is stuck.*(${culprit}|off the CPU)`));
    const result = await attachment.stop();
    const stall = h.onlyStall(role === 'main' ? result.main : workerOf(result));
    assert.deepEqual([stall.phase, stall.finished], [phase, false]);
    if (cause === 'cpu') a.assertSpinning(result, stall);
    else assert.deepEqual([stall.cause, stall.culprit.function], [cause, culprit]);
    h.near(stall.duration_ms, result.json.duration_ms, result.json.duration_ms / 4);
    assert.equal(result.process.loops.flatMap((loop) => loop.stalls).length, 1);
    assert.deepEqual(result.process.unmeasured, []);
  });
}

test('a loop that thaws from a nested one is still the main loop', async () => {
  const child = await launch('child');
  await a.sleep(50);
  const attachment = await a.attach(child.pid);
  await a.sleep(200);
  child.stdin.end('output for the nested loop');
  await child.next();
  await a.sleep(250);
  const result = await attachment.stop();
  assert.equal(result.process.loops.filter((loop) => loop.role === 'main').length, 1);
  assert.equal(h.onlyStall(result.main).finished, true);
  assert.ok(result.main.poll.wait_ms > 150, result.main.poll.wait_ms);
});

test('jobs from before are said to be missing, and no other job takes their blame', async () => {
  const fifo = newFifo();
  const child = await launch('idle', '1e9', fifo);
  await child.order('clogPool');
  const attachment = await a.attach(child.pid);
  const answer = child.order('stat');
  await a.sleep(300);
  const writer = fs.openSync(fifo, 'w');
  await answer;
  const result = await attachment.stop();
  assert.deepEqual(result.process.unmeasured, ['earlier jobs']);
  assert.deepEqual([result.pool.starved[0].kind, result.pool.starved[0].behind], ['fs.stat', []]);
  const later = await (await a.attach(child.pid)).stop();
  assert.deepEqual(later.process.unmeasured, []);
  fs.closeSync(writer);
});

test("the program's own handler gets no signal of ours", async () => {
  const child = await launch('idle');
  const attachment = await a.attach(child.pid);
  await a.sleep(100);
  const block = await child.order('signal');
  assert.deepEqual([await child.order('ping'), await child.order('ping')], [{}, {}]);
  assertBlock((await attachment.stop()).main, block, 'poll');
  child.kill('SIGURG');
  assert.deepEqual(await child.next(), { signalled: true });
});

test('a server under load fails no request, whenever uvscope ends or is killed', async () => {
  const child = await a.launch(a.nodeIn('server'));
  const stopLoad = a.load(child.first.port, 50_000);
  const descriptors = () => fs.readdirSync(`/proc/${child.pid}/fd`).length;
  const killed = await a.attach(child.pid);
  await h.kill(killed.tool);
  await a.becomesIdle(child.pid);
  await a.round(child.pid);
  const [memory, open] = [a.shimMemory(child.pid), descriptors()];
  for (let round = 0; round < 8; round++) await a.round(child.pid);
  const result = await a.startAttach(child.pid, { args: ['--duration', '300ms'] }).stop(0);
  // Buffers made on first use come to 1.5 MB. A thread's record, if leaked each round, would be 7 MB.
  assert.ok(memory > 0 && a.shimMemory(child.pid) < memory + 3000, `${memory} KB, then ${a.shimMemory(child.pid)}`);
  h.near(descriptors(), open, 1, 'the count of descriptors');
  assert.equal((await stopLoad()).failed, 0);
  assert.ok(result.main.turns > 10 && h.kindOf(result.pool, 'fs.stat').jobs > 10);
  assert.equal(a.threadNames(child.pid).filter((name) => name.startsWith('uvscope')).length, 1);
});

test('a Node whose binary an upgrade has replaced is still known for what it is', async () => {
  const node = path.join(h.scratch(), 'node');
  fs.copyFileSync(h.node, node);
  const child = await a.launch([node, a.subject, 'idle']);
  const doctor = () => h.uvscope(['doctor', String(child.pid)]).stdout.replaceAll(' (deleted)', '');
  const before = doctor();
  assert.match(before, /yes {2}uses libuv/);
  fs.rmSync(node);
  fs.copyFileSync(h.program('fully-static'), node);
  assert.equal(doctor(), before);
  const attachment = await a.attach(child.pid);
  await a.sleep(100);
  const self = await child.order('block');
  assertBlock((await attachment.stop()).main, self, 'poll');
});

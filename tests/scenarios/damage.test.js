// The analyzer trusts nothing: each of these runs under a cap on its memory and its CPU time.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('babeltrace2', 'prlimit', 'setpriv');

const capped = (...args) => h.run(h.unprivileged(h.capped([h.uvscopePath, ...args])));

const sample = path.join(h.root, 'tests/traces/format-1');

/** A copy of the stored trace, with one of its files changed. */
function damaged(change, name = 'events_0') {
  const trace = path.join(h.scratch(), 'trace');
  fs.cpSync(sample, trace, { recursive: true });
  change(path.join(trace, fs.readdirSync(trace)[0], name));
  return trace;
}

const gate = (trace) => capped('check', trace, '--max-stall', '10s').status;

function isSalvaged(trace, notice) {
  const result = capped('report', trace);
  assert.equal(result.status, 0, result.stderr);
  assert.match(result.stdout, notice);
  assert.doesNotMatch(result.stdout, /^healthy/);
  assert.equal(gate(trace), 2);
  return result.stdout;
}

function isRefused(trace, message) {
  const result = capped('report', trace);
  assert.deepEqual([result.status, result.stdout], [2, '']);
  assert.match(result.stderr, message);
  assert.equal(gate(trace), 2);
}

test('the whole trace passes the gate that damaged ones must not', () => {
  assert.equal(gate(sample), 0);
});

test('a truncated trace gives what can be saved', () => {
  const trace = damaged((file) => fs.truncateSync(file, fs.statSync(file).size - 20));
  assert.match(isSalvaged(trace, /Damaged trace.*events_0: cut short at byte \d+/), /blockTheLoop/);
});

test('a corrupted packet is stepped over, in either file', () => {
  for (const name of ['events_0', 'detail_0']) {
    const trace = damaged((file) => {
      const bytes = fs.readFileSync(file);
      bytes[bytes.length - 30] ^= 1;
      fs.writeFileSync(file, bytes);
    }, name);
    isSalvaged(trace, RegExp(`Damaged trace.*${name}: corrupted`));
  }
});

test('a terabyte of zeros, or a run of false packets, is given up on quickly', () => {
  isSalvaged(damaged((file) => fs.truncateSync(file, 2 ** 40)), /corrupted/);
  const trace = damaged((file) => {
    const header = fs.readFileSync(file).subarray(0, 48);
    for (const at of [32, 36]) header.writeUInt32LE(65536 * 8, at);
    fs.appendFileSync(file, Buffer.alloc(48 << 20, header));
  });
  isSalvaged(trace, /corrupted/);
});

test('a file that is empty, missing or a FIFO is refused, with no hang', () => {
  const replaced = (make) =>
    damaged((file) => {
      fs.rmSync(file);
      fs.rmSync(file.replace('events_0', 'detail_0'));
      make(file);
    });
  isRefused(replaced((file) => fs.writeFileSync(file, '')), /holds no readable event/);
  isRefused(replaced(() => {}), /holds no readable event.*No such file/);
  isRefused(replaced((file) => h.run(['mkfifo', file])), /holds no readable event/);
});

/** A damaged process beside a whole one, which alone would pass the gate. */
function besideWhole(change, name) {
  const trace = damaged(change, name);
  assert.equal(h.run([h.program('flood'), trace, 'stalls', '1']).status, 0);
  return trace;
}

const rewrite = (change) => (file) => fs.writeFileSync(file, change(fs.readFileSync(file)));
const empty = (file) => {
  fs.writeFileSync(file, '');
  fs.utimesSync(file, 0, 0); // a new one is waited for
};

test('a process whose metadata is lost is still read, and is never passed over', () => {
  assert.equal(gate(besideWhole(() => {})), 0);
  for (const change of [fs.rmSync, empty, rewrite((bytes) => bytes.subarray(0, 100)), rewrite((bytes) => bytes.fill(0))]) {
    const trace = besideWhole(change, 'metadata');
    isSalvaged(trace, /Damaged trace.*metadata: (missing|corrupted)/);
    assert.equal(h.report(trace).processes.length, 2);
  }
});

test('a process whose events are lost is never passed over', () => {
  const alone = (change) => (file) => {
    fs.rmSync(path.join(file, '../detail_0'));
    change(file);
  };
  isSalvaged(besideWhole(alone(empty)), /events_0: empty/);
  isSalvaged(besideWhole(alone(fs.rmSync)), /events_0: No such file/);
  isSalvaged(besideWhole(alone((file) => (fs.rmSync(file), fs.mkdirSync(file)))), /events_0: not a regular file/);
  const emptyTotals = (file) => ['totals_0', 'events_1'].forEach((name) => empty(path.join(file, '..', name)));
  isSalvaged(besideWhole(alone(emptyTotals)), /totals_0: empty/);
});

test('a process that this user may not read is never passed over', () => {
  for (const name of ['.', 'metadata', 'events_0']) {
    let locked;
    const trace = besideWhole((file) => fs.chmodSync((locked = file), 0), name);
    isSalvaged(trace, /Damaged trace.*Permission denied/);
    fs.chmodSync(locked, 0o700);
  }
});

test('packets that come twice, or are taken out whole, are noticed', () => {
  const after = (bytes, start) => start + bytes.readUInt32LE(start + 36) / 8;
  const twice = (bytes) => Buffer.concat([bytes, bytes]);
  const withoutSecond = (bytes) => Buffer.concat([bytes.subarray(0, after(bytes, 0)), bytes.subarray(after(bytes, after(bytes, 0)))]);
  for (const change of [twice, withoutSecond]) isSalvaged(damaged(rewrite(change)), /events_0: packets lost, repeated/);
});

test("what a running process leaves, and a volume's own folder, are no damage", async () => {
  const justRotated = damaged((file) => empty(path.join(file, '../events_1')));
  fs.mkdirSync(path.join(justRotated, 'lost+found'), { mode: 0 });
  assert.equal(gate(justRotated), 0);
  fs.rmdirSync(path.join(justRotated, 'lost+found'));

  let writer;
  const justBegun = damaged((file) => {
    fs.renameSync(file, `${file}.later`);
    fs.writeFileSync(file, '');
    writer = h.start(['sh', '-c', 'sleep 0.2 && cat "$0.later" >>"$0"', file]);
  });
  assert.equal(gate(justBegun), 0);
  await writer.exited;
});

test('no packet can be cut or changed and pass the gate, or bring down a view', () => {
  const whole = fs.readFileSync(path.join(sample, fs.readdirSync(sample)[0], 'events_0'));
  const views = [['report', '--json'], ['report', '--html', 'out'], ['export', '--format', 'perfetto', '-o', 'out']];
  for (let start = 0, round = 0; start < whole.length; round++) {
    const end = start + whole.readUInt32LE(start + 36) / 8;
    const middle = (start + 48 + end) >> 1;
    const cuts = [start + 1, middle].map((size) => (bytes) => bytes.subarray(0, size));
    const flips = [start, start + 33, middle].map((at) => (bytes) => bytes.fill(~bytes[at], at, at + 1));
    const traces = [...cuts, ...flips].map((change) => besideWhole(rewrite(change)));
    assert.deepEqual(traces.map(gate), [2, 2, 2, 2, 2], `the packet at ${start}`);
    const view = views[round % views.length].map((word) => (word === 'out' ? path.join(h.scratch(), word) : word));
    assert.equal(capped(...view, traces.at(-1)).status, 0);
    start = end;
  }
});

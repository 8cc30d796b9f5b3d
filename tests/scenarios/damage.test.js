// The analyzer trusts nothing: each of these runs under a cap on its memory and its CPU time.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('prlimit');

// AddressSanitizer reserves terabytes of addresses, and so gets the cap on time alone.
const caps = ['prlimit', '--cpu=10', ...(process.env.ASAN_OPTIONS ? [] : [`--data=${64 << 20}`])];
const capped = (...args) => h.run([...caps, h.uvscopePath, ...args]);

const sample = path.join(h.root, 'tests/traces/format-1');

/** A copy of the stored trace, with one of its files changed. */
function damaged(change, name = 'events_0') {
  const trace = path.join(h.scratch(), 'trace');
  fs.cpSync(sample, trace, { recursive: true });
  change(path.join(trace, fs.readdirSync(trace)[0], name));
  return trace;
}

const passes = (trace) => capped('check', trace, '--max-stall', '10s').status === 0;

function isSalvaged(trace, notice) {
  const result = capped('report', trace);
  assert.equal(result.status, 0, result.stderr);
  assert.match(result.stdout, notice);
  assert.doesNotMatch(result.stdout, /^healthy/);
  assert.ok(!passes(trace));
  return result.stdout;
}

function isRefused(trace, message) {
  const result = capped('report', trace);
  assert.deepEqual([result.status, result.stdout], [2, '']);
  assert.match(result.stderr, message);
  assert.ok(!passes(trace));
}

test('the whole trace passes the gate that damaged ones must not', () => {
  assert.ok(passes(sample));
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
    for (const at of [24, 32]) header.writeBigUInt64LE(65536n * 8n, at);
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

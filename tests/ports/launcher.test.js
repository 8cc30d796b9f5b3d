// How the macOS launcher reads a program, and how it gets past shells that drop its variable.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { built, output } = require('./support');

const [X86_64, ARM64, HARDENED] = [0x01000007, 0x0100000c, 0x10000];

function words(order, ...values) {
  const bytes = Buffer.alloc(4 * values.length);
  values.forEach((value, i) => bytes[`writeUInt32${order}`](value, 4 * i));
  return bytes;
}

/** A program with a signature that has these flags and entitlements. */
function program(cpu, flags, entitlements = {}) {
  const list = Object.entries(entitlements)
    .map(([name, value]) => `<key>com.apple.security.cs.${name}</key>\n\t<${value}/>`)
    .join('');
  const signature = Buffer.concat([
    words('BE', 0xfade0cc0, 52 + list.length, 2, 0, 28, 5, 44),
    words('BE', 0xfade0c02, 16, 0x20400, flags),
    words('BE', 0xfade7171, 8 + list.length),
    Buffer.from(list),
  ]);
  const header = words('LE', 0xfeedfacf, cpu, 0, 2, 1, 16, 0, 0, 0x1d, 16, 48, signature.length);
  return Buffer.concat([header, signature]);
}

function universal(first, second) {
  const entries = [0, 0, 48, first.length, 0, 0, 0, 48 + first.length, second.length, 0];
  return Buffer.concat([words('BE', 0xcafebabe, 2, ...entries), first, second]);
}

const read = (bytes) =>
  JSON.parse(output([built('launch_probe'), 'read', path.join(h.scratch({ bytes }), 'bytes')]));

test('the hardened runtime refuses what no entitlement allows', () => {
  assert.deepEqual(read(program(ARM64, 0)), { macho: 1, cpus: 2, refuses: [0, 0, 0] });
  assert.deepEqual(read(program(X86_64, HARDENED)), { macho: 1, cpus: 1, refuses: [1, 1, 1] });
  const some = {
    'allow-dyld-environment-variables': true,
    'disable-library-validation': false,
    'disable-executable-page-protection': true,
  };
  assert.deepEqual(read(program(ARM64, HARDENED, some)).refuses, [0, 1, 0]);
});

test("a universal program is judged by the part for the shim's CPU", () => {
  const parts = [program(ARM64, 0), program(X86_64, HARDENED)];
  for (const [first, second] of [parts, [...parts].reverse()]) {
    assert.deepEqual(read(universal(first, second)), { macho: 1, cpus: 3, refuses: [0, 0, 0] });
  }
});

test('a script is no program, and a file that is cut short is read as far as it goes', () => {
  assert.deepEqual([read('#!/bin/sh\n').macho, read('').macho], [0, 0]);
  const whole = program(ARM64, HARDENED, { 'disable-library-validation': true });
  for (let size = 1; size < whole.length; size += 7) {
    assert.equal(read(whole.subarray(0, size)).macho, Number(size >= 32));
  }
});

test('a Node behind a shell and env that drop the variable still gets it, and its arguments', () => {
  const value = "/it's a/$path/libuvscope.dylib";
  const folder = h.scratch({
    cli: '#!/usr/bin/env node\nconsole.log(JSON.stringify([process.env.INSERTED, process.argv[2]]));',
  });
  fs.chmodSync(path.join(folder, 'cli'), 0o755);
  const install = [built('launch_probe'), 'node', path.join(folder, 'a b'), process.execPath, 'INSERTED'];
  const PATH = output(install, { env: { INSERTED: value } });
  const printed = output(['/bin/sh', '-c', './cli "one two"'], { cwd: folder, env: { PATH } });
  assert.deepEqual(JSON.parse(printed), [value, 'one two']);
});

// The main job from end to end, with nothing that only Linux has.
// Usage: node on-a-mac.test.js PATH/TO/uvscope
'use strict';
const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { after, test } = require('node:test');

const uvscope = path.resolve(process.argv[2]);
const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'uvscope-test-'));
after(() => fs.rmSync(cwd, { recursive: true }));

fs.writeFileSync(
  path.join(cwd, 'app.js'),
  `function compute() {
    for (const end = Date.now() + 400; Date.now() < end; );
  }
  function wait() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    for (let i = 0; i < 8; i++) require('node:crypto').pbkdf2('a', 'b', 1e5, 32, 'sha256', () => {});
    require('node:fs').stat('.', () => {});
  }
  setTimeout(compute, 100);
  setTimeout(() => setImmediate(wait), 700);`,
);

function run(status, ...args) {
  const result = spawnSync(uvscope, args, { cwd, encoding: 'utf8', timeout: 60_000 });
  assert.equal(result.status, status, result.stderr);
  return result.stdout;
}

function assertRecords(trace, ...command) {
  run(0, 'record', '-o', trace, '--', ...command);
  const [{ loops, pool }] = JSON.parse(run(0, 'report', '--json', trace)).processes;
  const { stalls } = loops.find(({ role }) => role === 'main');
  const stallIn = (name) => stalls.find(({ phase }) => phase === name) ?? assert.fail(run(0, 'report', trace));
  const blameIn = (phase) => [stallIn(phase).cause, stallIn(phase).culprit?.function];
  assert.deepEqual(blameIn('check'), ['sync-wait', 'wait']);
  // On a busy machine, the wait for a CPU rightly takes the blame.
  if (stallIn('timers').cause !== 'descheduled') assert.deepEqual(blameIn('timers'), ['cpu', 'compute']);
  const jobs = Object.fromEntries(pool.kinds.map((kind) => [kind.kind, kind.jobs]));
  assert.deepEqual(jobs, { 'crypto.pbkdf2': 8, 'fs.stat': 1 });
}

test('stalls and pool jobs are named, and the gate judges them', () => {
  assertRecords('direct', 'node', 'app.js');
  run(1, 'check', 'direct', '--max-stall', '100ms');
  run(0, 'check', 'direct', '--max-stall', '10s');
});

const isUnprotected = process.arch === 'arm64' && /disabled/.test(spawnSync('csrutil', ['status']).stdout);
const skip = isUnprotected && "with System Integrity Protection off, Apple's arm64e shell dies of the shim";
test('a Node behind /bin/sh and env is recorded', { skip }, () => {
  assertRecords('indirect', '/bin/sh', '-c', '/usr/bin/env node app.js');
});

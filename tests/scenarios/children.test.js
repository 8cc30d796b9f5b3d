// A child is recorded whatever its environment, or else the trace says that it was not.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('setpriv');

const family = [h.node, h.script('family.js')];
const stall = [...family, 'stall'];
const parentOf = (options, ...command) => [...family, 'run', JSON.stringify(options), ...command];
const stallersOf = ({ json }) => json.processes.filter(({ loops }) => loops.some(({ stalls }) => stalls.some(({ culprit }) => culprit?.function === 'block')));

// The runtime refuses to start without its options.
const own = { NODE_ENV: 'test', ...(h.isSanitized && { ASAN_OPTIONS: process.env.ASAN_OPTIONS }) };

for (const [name, env, command] of [
  ['directly', own, stall],
  ['with a preload of its own', { ...own, LD_PRELOAD: 'libm.so.6' }, stall],
  ['through a shell', own, ['/bin/sh', '-c', 'true; "$@"', 'sh', ...stall]],
  ['by a search of PATH', { ...own, PATH: `/nowhere::${path.dirname(h.node)}` }, [path.basename(h.node), ...stall.slice(1)]],
]) {
  test(`a child with an environment of its own is recorded, and sees just that: ${name}`, () => {
    const bare = JSON.parse(JSON.parse(h.run(parentOf({ env }, ...command)).stdout).stdout);
    const result = h.record(parentOf({ env }, ...command));
    assert.deepEqual([JSON.parse(result.self.stdout).env, result.self.stderr], [bare.env, '']);
    assert.equal(stallersOf(result).length, 1);
  });
}

test('so is one that `env -i` starts, under the bare shim', () => {
  const trace = h.scratch();
  const variables = Object.entries(own).map((entry) => entry.join('='));
  h.run(['env', '-i', ...variables, ...stall], { env: { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace } });
  assert.equal(stallersOf(h.view(trace)).length, 1);
});

test('UVSCOPE_START=off keeps a child out', () => {
  assert.equal(h.record(parentOf({ env: { ...own, UVSCOPE_START: 'off' } }, ...stall)).json.processes.length, 1);
});

const NOBODY = 65534;
const asRoot = (name, run) => test(name, (context) => (process.getuid() === 0 ? run() : h.cannotRun(context, 'it takes root')));

/** A script that another user can run, and that stands for any. */
function openScript() {
  const folder = h.scratch({ 'job.sh': '#!/bin/sh\necho done\n' });
  for (const open of [path.dirname(folder), folder, `${folder}/job.sh`]) fs.chmodSync(open, 0o755);
  return `${folder}/job.sh`;
}

for (const [name, commandFor] of [
  ['by its parent', (script) => parentOf({ uid: NOBODY, cwd: '/' }, script)],
  ['by setpriv', (script) => parentOf({}, 'setpriv', `--reuid=${NOBODY}`, script)],
]) {
  asRoot(`a child that is made another user ${name} is named, the gate cannot judge, and its output is its own`, () => {
    const { self, json, trace } = h.record(commandFor(openScript()));
    assert.deepEqual([self.status, self.stdout, self.stderr], [0, 'done\n', '']);
    assert.deepEqual(json.processes.find(({ pid }) => pid === self.pid).unmeasured, ['whole run']);
    const { status, stdout, stderr } = h.uvscope(['check', '--max-stall', '60s', trace]);
    assert.equal(status, 2);
    assert.match(stdout + stderr, new RegExp(`job\\.sh.*${self.pid}.*another user`, 's'));
  });
}

asRoot('a plain tool that runs as another user is no gap', () => {
  const { self, json } = h.record(parentOf({ uid: NOBODY, cwd: '/' }, 'id', '-u'));
  assert.deepEqual([self.stdout, self.stderr, json.processes.length], [`${NOBODY}\n`, '', 1]);
});

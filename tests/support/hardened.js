// Runs programs as a hardened service is run: under a filter, as a user of its own, or at a limit.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const h = require('./harness');

const hardened = (...args) => [h.program('hardened'), ...args.map(String)];

const groups = new Map();

function callsOf(name) {
  if (!name.startsWith('@')) return [name];
  if (!groups.has(name)) {
    const lines = h.run(['systemd-analyze', 'syscall-filter', name]).stdout.split('\n').slice(1);
    groups.set(name, lines.map((line) => line.trim()).filter((line) => line && line[0] !== '#').flatMap(callsOf));
  }
  return groups.get(name);
}

/** The command as systemd runs it with `SystemCallFilter=@system-service @pkey` and these further rules. */
function filtered(rules, command) {
  const allowed = new Set();
  for (const rule of ['@default', '@system-service', '@pkey', ...rules.split(' ').filter(Boolean)]) {
    for (const call of callsOf(rule.replace('~', ''))) allowed[rule[0] === '~' ? 'delete' : 'add'](call);
  }
  return ['prlimit', '--core=0', h.program('filtered'), [...allowed].join(), ...command];
}

let lastUser = 50000 + (process.pid % 10000) * 100;

/**
 * Runs a scenario as a new user under these `prlimit` options, alone and then under the shim. That
 * user may not be able to reach the build, so it gets copies.
 */
function bareAndTraced(limits, args, env) {
  const folder = h.scratch();
  for (const open of [path.dirname(folder), folder]) fs.chmodSync(open, 0o777);
  const [program, shim] = [h.program('hardened'), h.shim].map((file) => {
    fs.copyFileSync(file, path.join(folder, path.basename(file)));
    return path.join(folder, path.basename(file));
  });
  const trace = path.join(folder, 'trace');
  const [bare, traced] = [[], [`LD_PRELOAD=${shim}`, `UVSCOPE_DIR=${trace}`]].map((variables) => {
    const user = ++lastUser;
    const become = ['setpriv', `--reuid=${user}`, `--regid=${user}`, '--clear-groups'];
    const result = h.run([...become, 'prlimit', ...limits, 'env', ...variables, program, ...args], { cwd: folder, env });
    assert.deepEqual([result.status, result.stderr], [0, '']);
    return JSON.parse(result.stdout);
  });
  return { bare, traced, ...h.view(trace) };
}

/** The functions that a process's stalls are blamed on, in order of time. */
const culpritsOf = (process) =>
  process.loops
    .flatMap(h.realStalls)
    .sort((a, b) => a.start_ms - b.start_ms)
    .map(({ culprit }) => culprit?.function ?? null);

module.exports = { bareAndTraced, culpritsOf, filtered, hardened };

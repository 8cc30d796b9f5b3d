// Runs the scenarios of programs/hostile.c.
'use strict';
const assert = require('node:assert/strict');
const h = require('./harness');

const hostile = (...args) => [h.program('hostile'), ...args];
const busyTurns = hostile('turn', '700');
const bare = (trace, env) => ({ env: { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace, ...env } });
const lastJson = (text) => JSON.parse(text.trim().split('\n').at(-1));

/** The process that printed `self` was recorded whole, as the last with its pid. */
function recordedWhole({ json, self }, jobs = 1) {
  const process = json.processes.findLast(({ pid }) => pid === self.pid);
  const stall = h.onlyStall(process.loops[0]);
  h.covers(stall.duration_ms, self.blocked);
  assert.deepEqual([stall.phase, process.pool.jobs, process.ended_by], ['timers', jobs, 'exit']);
}

module.exports = { bare, busyTurns, hostile, lastJson, recordedWhole };

// Interleaved rounds, and medians with an interval.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const h = require('../support/harness');

const traces = path.join(h.scratch(), 'traces');

/** The variables that put a program under the shim, with its earlier traces removed. */
function shimmed(env = {}) {
  fs.rmSync(traces, { recursive: true, force: true });
  return { LD_PRELOAD: h.shim, UVSCOPE_DIR: traces, ...env };
}

/** The same, with the profile at the pace that it reaches after a minute of busy time. */
const steady = () => shimmed({ UVSCOPE_PROFILE: 'slow' });

const roundCount = (usual) => Number(process.env.UVSCOPE_ROUNDS ?? usual);

// Across CPUs, how threads happen to wake each other changes a job's cost by more than the shim does.
const onOneCpu = (command) => ['taskset', '-c', h.firstCpu, ...command];

/** The CPU time of a process's threads, or of those whose names start so. */
function cpuNs(pid, prefix = '') {
  const read = (tid, name) => fs.readFileSync(`/proc/${pid}/task/${tid}/${name}`, 'utf8');
  const threads = fs.readdirSync(`/proc/${pid}/task`).filter((tid) => read(tid, 'comm').startsWith(prefix));
  return threads.reduce((sum, tid) => sum + parseInt(read(tid, 'schedstat')), 0);
}

const helperCpuNs = (pid) => cpuNs(pid, 'uvscope');

/** What a program prints of itself. */
function output(command, env, options) {
  const result = h.run(command, { env, timeout: 900_000, ...options });
  assert.equal(result.status, 0, result.stderr);
  return JSON.parse(result.stdout.trim().split('\n').at(-1));
}

function wallMs(command, env, statuses = [0]) {
  const start = performance.now();
  const { status } = h.run(command, { env, stdio: 'ignore', timeout: 900_000 });
  assert.ok(statuses.includes(status), `${command.join(' ')} exited with ${status}`);
  return performance.now() - start;
}

/** Runs each variant once a round, in an order that rotates. Returns the rounds. */
async function rounds(count, variants) {
  const names = Object.keys(variants);
  const all = [];
  for (let round = 0; round < count; round++) {
    const results = {};
    for (let i = 0; i < names.length; i++) {
      const name = names[(i + round) % names.length];
      results[name] = await variants[name]();
    }
    all.push(results);
  }
  return all;
}

const digits = (value) => String(Number(value.toPrecision(3)));

/** The median of a quantity over the rounds, with the order statistics that bound it at 95%. */
function median(all, quantity, unit) {
  const values = all.map(quantity).sort((a, b) => a - b);
  const middle = (values.length - 1) / 2;
  const reach = Math.min(middle, 0.98 * Math.sqrt(values.length));
  const [low, mid, high] = [Math.floor(middle - reach), Math.round(middle), Math.ceil(middle + reach)];
  return `${digits(values[mid])}${unit} (${digits(values[low])} to ${digits(values[high])})`;
}

const row = (what, text) => console.log(`${what.padEnd(52)} ${text}`);

function bytesIn(folder) {
  return Number(h.run(['du', '-sb', folder]).stdout.split('\t')[0]);
}

module.exports = {
  bytesIn, cpuNs, digits, helperCpuNs, median, onOneCpu, output, roundCount, rounds, row, shimmed, steady, traces,
  wallMs,
};

// The gate on a shared runner. UVSCOPE_FLAKE_RUNS sets how often each program runs.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');
const { check, command, valueOf } = require('./check-support');

h.needs('taskset');

const runs = Number(process.env.UVSCOPE_FLAKE_RUNS ?? 2);
assert.ok(runs >= 1, 'the number of runs must be 1 or more');

/** On one CPU with the hogs, so that they compete however many cores there are. */
const pinned = (words) => ['taskset', '-c', h.firstCpu, ...words];

/** A hog ends when its input does, and so cannot outlive the tests. */
const hog = 'process.stdin.on("end", process.exit).resume(); console.log(); (function spin() { for (const end = Date.now() + 50; Date.now() < end; ); setImmediate(spin); })()';

async function besideHogs(action) {
  const hogs = [1, 2, 3, 4].map(() => h.start(pinned([process.execPath, '-e', hog])));
  try {
    await Promise.all(hogs.map(h.nextOutput));
    action();
  } finally {
    await Promise.all(hogs.map((child) => h.kill(child)));
  }
}

function repeat(t, status, args) {
  const values = Array.from({ length: runs }, () =>
    valueOf(check(status, ['--max-stall', '100ms', '--', ...pinned(command(...args))]), 'max-stall'));
  t.diagnostic(`exit ${status}, ${runs} times of ${runs}; longest stall ${Math.min(...values)} to ${Math.max(...values)} ms`);
}

// 40 ms of work takes about 200 ms there, so this passes only because of what is excused.
test('beside four hogs a healthy program passes', (t) => besideHogs(() => repeat(t, 0, ['steps', 'compute:40'])));

test('beside four hogs a 150 ms computation fails', (t) => besideHogs(() => repeat(t, 1, ['steps', 'compute:150'])));

test('what is excused is printed, and --wall keeps it in', () =>
  besideHogs(() => {
    const { trace, main } = h.record(pinned(command('steps', 'compute:60')));
    const printed = check(0, [trace, '--max-stall', '100ms']);
    const wall = valueOf(check(1, [trace, '--max-stall', '100ms', '--wall']), 'max-stall');
    h.near(wall, main.lag_ms.max, main.lag_ms.max / 20);
    h.near(valueOf(printed, 'max-stall'), 65, 20);
    assert.match(printed, /excused +[\d.]+ m?s more was spent off the CPU/);
    const utilization = (...args) => valueOf(check(0, [trace, '--max-utilization', '100%', ...args]), 'max-utilization');
    assert.ok(utilization() < utilization('--wall') - 5);
  }));

test('a pool wait loses what the hogs added, and keeps what the program did', () =>
  besideHogs(() => {
    const { trace, pool } = h.record(pinned(command('hashes')));
    const wall = h.kindOf(pool, 'fs.stat').wait_ms.max;
    const own = valueOf(check(1, [trace, '--max-pool-wait', 'fs.stat=20ms']), 'max-pool-wait for fs.stat');
    // It waited for four of the hashes to end on one CPU, and for at most four more.
    const hash = h.kindOf(pool, 'crypto.pbkdf2').slowest.cpu_ms;
    assert.ok(own < wall * 0.8 && own > 3 * hash, `${own} of ${wall} ms, with ${hash} ms to a hash`);
  }));

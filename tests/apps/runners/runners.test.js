// The gate under real test runners. `./dev flake` goes round all their variants many times.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../../support/harness');
const { PLANTED_MS, placesOf, trial, verdictOf } = require('./judge');
const { variant } = require('./projects');

// The variants that are run healthy and planted. Together they have every mode and launcher.
const VARIANTS = { 'babel-jest': [1, 2], 'ts-jest': [0, 7], vitest: [2, 3], mocha: [3, 0], 'node:test': [1, 2] };

for (const [name, [healthy, planted]] of Object.entries(VARIANTS)) {
  test(`${name}: a healthy project passes, with one line for its tooling`, () => {
    const { isRight, title, verdict } = trial(name, healthy, false);
    assert.ok(isRight, `${title}\n${verdict.printed}`);
    assert.equal(verdict.notes.filter(({ label }) => label === 'tooling').length, 1);
    assert.ok(verdict.tooling_ms > 20, verdict.printed);
  });

  test(`${name}: a planted stall fails at its line, for its own length`, () => {
    const { isRight, title, verdict } = trial(name, planted, true);
    assert.ok(isRight, `${title}\n${verdict.printed}`);
    assert.ok(verdict.checks[0].value < 2 * PLANTED_MS, verdict.printed);
  });
}

test('./dev flake prints its table, and beside four hogs the answers are the same', () => {
  const { status, stdout, stderr } = h.run([process.execPath, require.resolve('./table'), '--quiet', '0', '--hogs', '1', 'mocha']);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /^\| mocha \| not run \| not run \| 1 of 1 .* \| 1 of 1 /m);
});

test('--tooling judges jest itself, and the other limits leave it out too', () => {
  const { cwd, command } = variant('babel-jest', 0, 1);
  const limits = ['--max-lag-p99', '100ms', '--max-saturation', '25%', '--max-utilization', '50%'];
  const passed = verdictOf([...limits, '-o', 'trace', '--', ...command], { cwd });
  assert.equal(passed.status, 0, passed.printed);
  const failed = verdictOf([...limits, '--tooling', 'trace'], { cwd });
  assert.deepEqual(failed.checks.map(({ outcome }) => outcome), ['failed', 'failed', 'failed'], failed.printed);
  assert.match(placesOf(failed)[0], /node_modules/);
  assert.equal(verdictOf(['trace', '--baseline', 'trace'], { cwd }).status, 0);
});

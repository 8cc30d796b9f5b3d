// What the tests of `uvscope check` share.
'use strict';
const assert = require('node:assert/strict');
const h = require('../support/harness');

const program = h.script('gate.js');
const command = (...args) => [h.node, program, ...args];

// The tests may themselves run in GitHub Actions.
const offGitHub = { GITHUB_ACTIONS: '', GITHUB_STEP_SUMMARY: '', GITHUB_WORKSPACE: '' };

/** Runs a check that must end with `status`, and returns all that it printed. */
function check(status, args, { env, ...options } = {}) {
  const result = h.uvscope(['check', ...args], { ...options, env: { ...offGitHub, TMPDIR: h.scratch(), ...env } });
  const printed = result.stdout + result.stderr;
  assert.equal(result.status, status, `check ${args.join(' ')}\n${printed}`);
  // A sanitizer's report in the command under test would pass for a run that cannot be judged.
  assert.doesNotMatch(result.stderr, /Sanitizer|runtime error/);
  return printed;
}

/** The same with --json, and returns the verdict, which must be all that is on stdout. */
function verdict(status, args, { env, ...options } = {}) {
  const result = h.uvscope(['check', '--json', ...args], { ...options, env: { ...offGitHub, TMPDIR: h.scratch(), ...env } });
  assert.equal(result.status, status, result.stdout + result.stderr);
  return JSON.parse(result.stdout);
}

const culpritsOf = ({ culprits }) => culprits.map((culprit) => culprit.function).sort();

/** The value that a check printed for a limit, in milliseconds or per cent. */
function valueOf(printed, name) {
  const line = printed.split('\n').find((text) => text.includes(` ${name}: `));
  const [, number, unit] = /: (?:at most )?([\d.]+) ?(ms|s|%)?/.exec(line) ?? assert.fail(printed);
  return Number(number) * (unit === 's' ? 1000 : 1);
}

module.exports = { check, command, culpritsOf, program, valueOf, verdict };

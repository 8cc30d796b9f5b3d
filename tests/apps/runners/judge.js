// Runs the gate on a runner's variant, and says whether its answer is right.
'use strict';
const h = require('../../support/harness');
const { env, variant } = require('./projects');

const PLANTED_MS = 200;

/** The verdict of `check --json`, with its exit `status` and what else was printed. */
function verdictOf(args, options = {}, wrap = (command) => command) {
  const { status, stdout, stderr } = h.run(wrap([h.uvscopePath, 'check', '--json', '--no-github', ...args]), {
    ...options,
    env: { ...env, TMPDIR: h.scratch(), ...options.env },
  });
  return { ...JSON.parse(stdout), status, printed: stderr + stdout };
}

const placesOf = ({ checks }) => checks.flatMap(({ culprits }) => culprits.map(({ file, line }) => `${file}:${line}`));

/** A healthy run must pass. A planted one must fail, at the planted line and at no other. */
function trial(name, number, isPlanted, wrap) {
  const { title, cwd, command, planted } = variant(name, number, isPlanted ? PLANTED_MS : 1);
  const verdict = verdictOf(['--max-stall', '100ms', '--', ...command], { cwd }, wrap);
  const expected = isPlanted ? `${planted.file}:${planted.line}` : '';
  return { title, verdict, isRight: verdict.status === Number(isPlanted) && placesOf(verdict).join() === expected };
}

module.exports = { PLANTED_MS, placesOf, trial, verdictOf };

// Shared by the tests of the ports.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const h = require('../support/harness');

/** Where ./dev ports puts what it cross-compiles. */
const crossBuild = (...names) =>
  path.join(process.env.UVSCOPE_PORTS ?? path.join(h.root, 'build/ports'), ...names);

/** A program of this folder that is built for Linux. */
const built = (name) => path.join(h.build, 'ports', name);

/** What a command that must succeed prints. */
function output(command, options) {
  const result = h.run(command, options);
  assert.equal(result.status, 0, `${command.join(' ')}: ${result.signal ?? ''} ${result.stderr}`);
  return result.stdout;
}

/** Records a command with no launcher. `self` is what it printed of itself. */
function recordWith(library, command, env = {}) {
  const trace = path.join(h.scratch(), 'trace');
  const printed = output(command, { env: { LD_PRELOAD: library, UVSCOPE_DIR: trace, ...env } });
  return { ...h.view(trace), self: JSON.parse(printed) };
}

/** Asserts that each phase holds the sleep that tests/programs/phases.c timed in it. */
function assertPhases({ self, main }) {
  for (const [phase, slept] of Object.entries(self.phases)) {
    h.covers(main.phases_ms[phase], slept, phase);
  }
}

module.exports = { assertPhases, built, crossBuild, output, recordWith };

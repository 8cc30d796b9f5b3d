// The seeded traces of support/random_trace.c, and what the outputs say of them.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const h = require('./harness');

/** Adds a process to a trace, and returns the stalls, turns and jobs that it really had. */
function addProcess(trace, { seed, seconds, capMb = 256 }) {
  const result = h.run([h.program('random-trace'), trace, ...[seed, 5 * seconds, capMb].map(String)]);
  assert.equal(result.status, 0, result.stderr);
  return JSON.parse(result.stdout);
}

/** The data that the HTML report embeds. */
function pageData(trace, ...args) {
  const file = path.join(h.scratch(), 'report.html');
  assert.equal(h.uvscope(['report', trace, '--html', file, ...args]).status, 0);
  return JSON.parse(/<script[^>]* id="data"[^>]*>(.*?)<\/script>/s.exec(fs.readFileSync(file, 'utf8'))[1]);
}

module.exports = { addProcess, pageData };

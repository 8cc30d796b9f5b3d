// A finding tells how its time divides among callers, lines and functions.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');

const subject = (scenario) => [h.node, h.script('cpu.js'), scenario];

test("a culprit's callers have their shares", () => {
  const { json, findings, self } = h.record(h.urgent(subject('sharesHelper')));
  const { callers } = json.culprits[0];
  assert.deepEqual(callers.map((caller) => caller.function), ['orders', 'customers']);
  h.near(callers[0].share, self.orders / (self.orders + self.customers), 0.05, 'the share');
  assert.match(findings[0].details.join('\n'), /called from orders \(.*\) \d+%, customers/);
  assert.doesNotMatch(findings[0].details.join('\n'), /< customers/);
});

test('the culprit is the code that did what the cause says, and the rest is listed', () => {
  const [finding] = h.record(h.urgent(subject('mixes'))).findings;
  assert.equal(finding.culprit.function, 'first');
  assert.match(finding.details.join('\n'), /cause sync-wait[^]*also in guilty .* second /);
});

test('the line shown is the costliest, not that of the longest stall', () => {
  const [finding] = h.record(h.urgent(subject('blocksOnTwoLines'))).findings;
  const line = h.lineOf(h.script('cpu.js'), 'the costlier line');
  assert.equal(finding.culprit.line, line);
  assert.match(finding.details.join('\n'), RegExp(`also in handle \\(.*:${line - 1}\\) \\d+%`));
});

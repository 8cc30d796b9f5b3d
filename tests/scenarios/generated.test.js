// A quick slice of the generated programs. `./dev generate` runs any number of them.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { describe, planOf } = require('../generator/plan');
const { nodesOnHand, runPlans } = require('../generator/run');
const h = require('../support/harness');

const COUNT = 30;

test('no report on a generated program is wrong', h.unlessSanitized('filters kill its runtime, and the programs would time it'), async (t) => {
  const nodes = nodesOnHand();
  const lines = { right: [], unknown: [], wrong: [], 'not run': [] };
  const plans = Array.from({ length: COUNT }, (_, index) => planOf(index + 1, nodes));
  await runPlans(plans, ({ plan, outcome, reasons }) => lines[outcome].push(`${describe(plan)}: ${reasons.join('; ')}`));
  assert.deepEqual(lines.wrong, []);
  assert.ok(lines.unknown.length <= COUNT / 10, `too many are unknown:\n${lines.unknown.join('\n')}`);
  if (lines['not run'].length > 0) h.cannotRun(t, 'quotas and setuid take root');
});

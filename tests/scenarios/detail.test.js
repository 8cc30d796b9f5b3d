// The two levels of detail tell the same story.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('babeltrace2');

const field = (line, name) => Number(RegExp(`\\b${name} = (-?\\d+)`).exec(line)[1]);

test('default and full detail have the same totals', () => {
  const totals = ({ main, pool }) => [main.turns, main.poll.timeout, pool.jobs];
  for (const command of [[h.program('loops'), 'idle-handle'], [h.program('pool'), 'every-kind']]) {
    const [normal, full] = [[], ['--detail', 'full']].map((args) => h.record(command, { args }));
    assert.equal(full.json.lost_events, 0);
    assert.equal(full.pool.jobs, normal.pool.jobs);
    if (!normal.pool.jobs) assert.deepEqual(totals(full), totals(normal));
    assert.deepEqual(h.ctfEvents(normal.trace, 'poll'), []);

    // The summaries, which are all that a default trace has, against the events of the same run.
    const events = (...names) => names.flatMap((name) => h.ctfEvents(full.trace, name));
    assert.equal(new Set(events('poll').map((line) => field(line, 'turn'))).size, full.main.turns);
    assert.equal(events('job', 'short_job').length, full.pool.jobs);
    const inPhases = events('span', 'short_span')
      .filter((line) => !line.includes('finished = 0'))
      .flatMap((line) => [.../phases = \[(.*) \]/.exec(line)[1].matchAll(/= (\d+)/g)])
      .reduce((sum, [, ns]) => sum + ns / 1e6, 0);
    const reported = Object.values(full.main.phases_ms).reduce((sum, ms) => sum + ms);
    h.near(inPhases, reported, reported / 50, 'busy time');
  }
});

'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../../support/harness');
const s = require('./support');

const app = [s.server('piscina.js')];

test('Piscina: work on the loop is a finding, and the idle Workers add none', async () => {
  const run = await s.serve(app, s.repeat(4, '/on-the-loop'));
  s.assertBlamed(run, { [s.slowLine]: ['/on-the-loop'] });
  assert.equal(s.faultsOf(run.json).length, 1);
});

test('Piscina: the same work in the pool is healthy, is shown, and counts with --workers', async () => {
  const run = await s.serve(app, s.repeat(12, '/in-the-pool'));
  s.assertHealthy(run);
  const stalls = run.process.loops.filter(({ role }) => role === 'worker').flatMap((loop) => loop.stalls);
  const jobs = stalls.filter(({ culprit }) => s.placeOf(culprit) === s.slowLine);
  assert.deepEqual(jobs.filter(({ counted }) => counted), []);
  const waitedMs = run.times.reduce((sum, { ms }) => sum + ms, 0);
  h.near(jobs.reduce((sum, job) => sum + job.duration_ms, 0), waitedMs * 0.85, waitedMs * 0.2, 'the time in jobs');
  const counted = h.report(run.trace, '--workers');
  assert.ok(counted.findings.some(({ culprit }) => s.placeOf(culprit) === s.slowLine));
});

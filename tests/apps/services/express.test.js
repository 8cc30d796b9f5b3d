'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { quota } = require('../../support/crowding');
const h = require('../../support/harness');
const s = require('./support');

const app = [s.server('express.js')];

test('Express: healthy routes give no finding', async () => {
  s.assertHealthy(await s.serve(app, s.repeat(200, '/items/7', '/login')));
});

test('Express: a synchronous hash is blamed on its line', async () => {
  const run = await s.serve(app, s.repeat(6, '/items/7', '/slow-login', '/login'));
  const [entry] = s.assertBlamed(run, { [s.place('slowLogin', 'express.js', "pbkdf2Sync('")]: ['/slow-login'] });
  assert.equal(entry.cause, 'cpu');
});

test('Express: two routes that share a helper each get their share of it', async () => {
  // The longest stall is that of the route with the smaller share.
  const run = await s.serve(app, ['/items/7', ...s.repeat(8, '/orders'), '/customers']);
  const [{ callers }] = s.assertBlamed(run, { [s.slowLine]: ['/orders', '/customers'] });
  const routes = [s.place('orders', 'express.js', 'bestPrice(100)'), s.place('customers', 'express.js', 'bestPrice(200)')];
  assert.deepEqual(callers?.map(s.placeOf), routes);
  const waitedMs = (...paths) => run.times.filter(({ path }) => paths.includes(path)).reduce((sum, { ms }) => sum + ms, 0);
  for (const { function: name, share } of callers) {
    h.near(share, waitedMs(`/${name}`) / waitedMs('/orders', '/customers'), 0.1, `the share of ${name}`);
  }
});

test('Express under a quota: no code is blamed when healthy, and a block has its line and its reason', async (t) => {
  const limited = quota(0.25);
  if (!limited) return h.cannotRun(t, 'cgroups cannot be made');
  const wrap = (command) => h.urgent(limited(command));
  s.assertHealthy(await s.serve(app, s.repeat(200, '/items/7'), { wrap }));

  const run = await s.serve(app, ['/items/7', '/customers', '/customers'], { wrap });
  s.assertBlamed(run, { [s.slowLine]: ['/customers'] });
  const stalls = run.main.stalls.filter(({ culprit }) => s.placeOf(culprit) === s.slowLine);
  assert.deepEqual(stalls.map(({ off_cpu }) => off_cpu), ['quota', 'quota']);
});

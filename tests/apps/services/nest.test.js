'use strict';
const assert = require('node:assert/strict');
const { before, test } = require('node:test');
const h = require('../../support/harness');
const s = require('./support');

const app = [s.server('nest/dist/main.js')];

before(() => {
  const { status, stdout } = h.run([process.execPath, require.resolve('typescript/bin/tsc'), '-p', s.server('nest')]);
  assert.equal(status, 0, stdout);
});

test('NestJS: healthy routes give no finding, and nor does what it imports before it listens', async () => {
  s.assertHealthy(await s.serve(app, s.repeat(200, '/carts/20')));
});

test('NestJS: a quadratic method is blamed on its line of TypeScript, under its controller', async () => {
  const run = await s.serve(app, s.repeat(4, '/carts/20', '/carts/20000'));
  const where = s.place('duplicates', 'nest/cart.service.ts', 'j < i');
  s.assertBlamed(run, { [where]: ['/carts/20000'] });
  const { stack } = run.main.stalls.find(({ culprit }) => s.placeOf(culprit) === where);
  const frames = stack.map(s.placeOf);
  assert.equal(frames[frames.indexOf(where) + 1], s.place('check', 'nest/main.ts', '.duplicates('));
});

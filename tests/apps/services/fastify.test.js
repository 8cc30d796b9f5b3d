'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const s = require('./support');

const app = [s.server('fastify.js')];

test('Fastify: healthy routes give no finding', async () => {
  s.assertHealthy(await s.serve(app, s.repeat(200, '/items/7', '/check/alice')));
});

test('Fastify: a regular expression after an await, and a wait for a child, are each blamed on their line', async () => {
  const badName = `/check/${'a'.repeat(26)}!`;
  const run = await s.serve(app, [...s.repeat(3, '/check/alice'), ...s.repeat(6, badName, '/items/7', '/thumbnail')]);
  const entries = s.assertBlamed(run, {
    [s.place('checkName', 'fastify.js', '.test(')]: [badName],
    [s.place('thumbnail', 'fastify.js', "execFileSync('")]: ['/thumbnail'],
  });
  assert.deepEqual(entries.map(({ cause }) => cause), ['cpu', 'sync-wait']);
});

// The rules for finding a request are tested in tests/stacks/. Here they get as far as the report.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');

const program = h.script('requests.js');
const { main, pool, self } = h.record(h.urgent([h.node, program]), { env: { UV_THREADPOOL_SIZE: '1' } });

const stallIn = (name) => main.stalls.find(({ culprit }) => culprit?.function === name) ?? assert.fail(`no stall in ${name}`);

test('a stall wholly in a library has the function that awaits it, and its request', () => {
  const { culprit, stack, request, trigger } = stallIn('loadCatalog');
  assert.equal(culprit.line, h.lineOf(program, 'the awaiting line'));
  assert.deepEqual(stack.filter((frame) => frame.async).map((frame) => frame.function), ['loadCatalog', '(http.createServer callback)']);
  assert.deepEqual([request, trigger], [{ method: 'GET', route: '/catalogs/:id' }, null]);
});

test('a stall in no request says what set it off, and never names a client', () => {
  const triggers = { fromStore: `data from 127.0.0.1:${self.storePort}`, fromClient: null, inTimer: 'timer', afterStat: 'pool job fs.stat' };
  for (const [name, trigger] of Object.entries(triggers)) {
    assert.deepEqual([stallIn(name).request, stallIn(name).trigger], [null, trigger], name);
  }
});

test('a starved job and its hogs have their requests', () => {
  const { request, behind } = pool.starved.find(({ kind }) => kind === 'fs.stat');
  assert.deepEqual(request, { method: 'GET', route: '/avatars/:id' });
  assert.deepEqual([behind[0].kind, behind[0].request], ['crypto.pbkdf2', { method: 'GET', route: '/logins/:id' }]);
});

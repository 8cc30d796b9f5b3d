// What a route calls, and what serves a request, is never tooling.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../../support/harness');
const { placesOf, verdictOf } = require('./judge');
const { folderWith } = require('./projects');

const source = fs.readFileSync(path.join(__dirname, 'server.js'), 'utf8');
const LOAD = `
const post = (route, body) => fetch('http://127.0.0.1:' + process.env.UVSCOPE_PORT + route,
  { method: 'POST', body, headers: { 'content-type': 'application/json' } });
post('/users/7').then(() => post('/import', '[' + '{"a":[{}]},'.repeat(2e6) + '0]'));`;

test('bcrypt.hashSync and a large body in body-parser both fail a server that npm starts', () => {
  const cwd = folderWith({ 'server.js': source, 'load.js': LOAD });
  const verdict = verdictOf(['--max-stall', '100ms', '--load', 'node load.js', '--', 'npm', 'start'], { cwd });
  assert.equal(verdict.status, 1, verdict.printed);
  const file = path.join(cwd, 'server.js');
  assert.ok(placesOf(verdict).includes(`${file}:${h.lineOf(file, '// hashes')}`), verdict.printed);
  const routes = verdict.checks[0].culprits.flatMap(({ requests }) => requests.map(({ method, route }) => `${method} ${route}`));
  assert.deepEqual([...new Set(routes)].sort(), ['POST /import', 'POST /users/:id']);
  assert.ok(placesOf(verdict).some((place) => place.includes('/node_modules/body-parser/')), verdict.printed);
});

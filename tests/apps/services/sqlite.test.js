'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { before, test } = require('node:test');
const h = require('../../support/harness');
const s = require('./support');

const app = [s.server('sqlite.js')];

// The package's own build compiles SQLite too, which takes minutes. With the system's, it takes seconds.
before(() => {
  const folder = path.dirname(require.resolve('better-sqlite3/package.json'));
  const addon = path.join(folder, 'build/Release/better_sqlite3.node');
  if (fs.existsSync(addon)) return;
  fs.mkdirSync(path.dirname(addon), { recursive: true });
  // The system's header may lack names of errors that the package's own has.
  const headers = [path.resolve(fs.realpathSync(h.node), '../../include/node'), path.join(folder, 'deps/sqlite3')].map((name) => `-I${name}`);
  const flags = ['-std=c++20', '-shared', '-fPIC', '-w', ...headers, '-DNDEBUG', '-DNODE_GYP_MODULE_NAME=better_sqlite3'];
  const { status, stderr } = h.run(['nice', 'g++', ...flags, path.join(folder, 'src/better_sqlite3.cpp'), '-lsqlite3', '-o', addon]);
  assert.equal(status, 0, stderr);
});

test('better-sqlite3: queries by key give no finding', async () => {
  s.assertHealthy(await s.serve(app, s.repeat(200, '/order')));
});

test('better-sqlite3: a slow query is blamed on the line that runs it, and the package is named', async () => {
  const run = await s.serve(app, s.repeat(4, '/order', '/ranking'));
  const [entry] = s.assertBlamed(run, { [s.place('ranking', 'sqlite.js', 'cheaper.get()')]: ['/ranking'] });
  assert.deepEqual([entry.cause, entry.package], ['cpu', 'better-sqlite3']);
});

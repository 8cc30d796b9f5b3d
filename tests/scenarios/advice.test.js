'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { folders, page, pagePath, rows } = require('../support/advice');
const { testPairs } = require('../support/advice-pairs');
const h = require('../support/harness');

h.needs('cc', 'script');

test('each row has its own words and its own programs, and all programs have a row', () => {
  const pairs = Object.values(folders)
    .flatMap((folder) => fs.readdirSync(folder, { withFileTypes: true }))
    .filter((entry) => entry.isDirectory() && entry.name !== 'node_modules');
  assert.deepEqual(pairs.map(({ name }) => name).sort(), rows().map(({ name }) => name).sort());
  assert.equal(new Set(rows().map(({ advice }) => advice)).size, rows().length);
});

test('the manual shows the table and its programs as they are', () => {
  assert.ok(fs.readFileSync(pagePath, 'utf8') === page(), 'run node tests/support/advice.js');
});

testPairs(folders.plain);

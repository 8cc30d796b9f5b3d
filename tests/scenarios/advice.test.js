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

/** The advice for a callback that does this for 150 ms. */
function adviceFor(action, { setUp = '', files = {}, inWorker = false } = {}) {
  const folder = h.scratch({
    ...files,
    'main.js': `new (require('node:worker_threads').Worker)(__dirname + '/work.js');`,
    'work.js': `${setUp}
      const server = require('node:net').createServer().listen(0, '127.0.0.1');
      setTimeout(function guilty() {
        for (const end = Date.now() + 150; Date.now() < end; ) ${action};
        server.close();
      }, 20);`,
  });
  const { findings } = h.record(h.urgent([h.node, `${folder}/${inWorker ? 'main' : 'work'}.js`]), { report: ['--own-time'] });
  return findings.find(({ kind }) => kind === 'blocking').advice;
}

const wordsOf = (name) => rows().find((row) => row.name === name).advice;

test('a call into Node that no row knows gets no remedy', () => {
  const setUp = `const { isDeepStrictEqual } = require('node:util'), make = () => Array.from({ length: 5000 }, () => ({}));
    const [a, b] = [make(), make()];`;
  assert.equal(adviceFor('isDeepStrictEqual(a, b)', { setUp }), '');
});

test('a Worker is not told to use a Worker', () => {
  const advice = adviceFor('JSON.parse(text)', { setUp: 'const text = `[${Array(5e4).fill(1 / 7)}]`;', inWorker: true });
  assert.equal(`${advice} Or move the work to a Worker.`, wordsOf('json-parse'));
});

test("a function is not taken for Node's by its name", () => {
  const code = 'function structuredClone() { for (let i = 0; i < 1e6; i++); }';
  assert.equal(adviceFor('structuredClone()', { setUp: code }), wordsOf('computation'));
  const files = { 'node_modules/copy/index.js': `module.exports = ${code}` };
  assert.equal(adviceFor('copy()', { setUp: 'const copy = require("copy");', files }), wordsOf('package'));
});

test('a call that a package makes is said to be its own', () => {
  const files = { 'node_modules/git/index.js': 'module.exports = () => require("node:child_process").execSync("sleep 0.2");' };
  assert.match(adviceFor('git()', { setUp: 'const git = require("git");', files }), /until the child ends.* made by git,/);
});

testPairs(folders.plain);

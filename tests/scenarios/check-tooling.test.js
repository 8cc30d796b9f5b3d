// The rules for tooling, on a made-up runner. tests/apps/runners/ has the real ones.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { check, culpritsOf, verdict } = require('./check-support');

const WAIT = 'const cell = new Int32Array(new SharedArrayBuffer(4));\n';
const busy = (name) => `${WAIT}exports.${name} = function ${name}(ms) { Atomics.wait(cell, 0, 0, ms); };`;

// All of it is one span: compiling, loading the file, and each test in a promise job of its own.
const RUNNER = `const { compile } = require('typescript');
  const tests = [];
  globalThis.test = (name, body) => tests.push(body);
  setTimeout(async () => {
    compile(200);
    require(require('path').resolve(process.argv[2]));
    for (const body of tests) await body();
    compile(100);
  }, 20);`;

const cwd = h.scratch({
  'node_modules/typescript/index.js': busy('compile'),
  'node_modules/hasher/index.js': busy('hash'),
  'node_modules/mocha/run.js': RUNNER,
  'node_modules/my-runner/run.js': RUNNER,
  'node_modules/npm/bin/npm-cli.js': `setTimeout(() => {
    require('hasher').hash(150);
    if (process.argv[2]) require('child_process').spawn(process.execPath, process.argv.slice(2));
  }, 20);`,
  'app.js': busy('price'),
  'slow-module.js': "require('./app').price(200);",
  'healthy.js': `const { price } = require('./app');\nrequire('./slow-module');\n${"test('', () => price(45));\n".repeat(6)}`,
  'planted.js': `test('own', () => require('./app').price(200));
    test('a dependency', function signUp() { require('hasher').hash(200); });
    test('a compiler', function build() { require('typescript').compile(200); });`,
  'lazy.js': "setTimeout(() => require('./slow-module'), 20);",
});

const record = (...args) => h.record(h.urgent([h.node, ...args]), { cwd }).trace;
const NPM = 'node_modules/npm/bin/npm-cli.js';
const limit = ['--max-stall', '150ms'];
const healthy = record(NPM, 'node_modules/mocha/run.js', 'healthy.js');
const planted = record('node_modules/mocha/run.js', 'planted.js');

test('compiling, loading and a package manager are shown in one line, and short tests do not add up', () => {
  assert.match(check(0, [healthy, ...limit]), /^tooling +[\d.]+ m?s not judged: (?=.*typescript)(?=.*loading modules)(?=.*npm)/m);
  assert.ok(verdict(0, [healthy, ...limit]).tooling_ms > 500);
  assert.doesNotMatch(check(1, [healthy, ...limit, '--tooling']), /^tooling/m);
});

test('whatever a test calls is its own, and gets only its part of the span', () => {
  const { checks } = verdict(1, [planted, ...limit]);
  assert.deepEqual(culpritsOf(checks[0]), ['build', 'price', 'signUp']);
  for (const { max_ms } of checks[0].culprits) h.near(max_ms, 230, 80);
});

test('outside a test run, loading a module is a stall', () => {
  assert.match(check(1, [record('lazy.js'), ...limit]), /culprit .*price/);
});

test('time that no sample explains is not tooling', () => {
  const stopped = h.scratch({
    'node_modules/mocha/run.js': "setTimeout(require('crypto').pbkdf2Sync, 20, 'a', 'b', 1e6, 64, 'sha512');",
  });
  check(1, ['--max-stall', '50ms', '--', h.node, 'node_modules/mocha/run.js'], { cwd: stopped });
});

test('a budget file adds to the table', () => {
  const trace = record('node_modules/my-runner/run.js', 'healthy.js');
  const withBudget = (status, text) => check(status, [trace, ...limit], { cwd: h.scratch({ 'uvscope.ini': text }) });
  withBudget(1, '');
  withBudget(0, 'tooling = other, my-*');
  withBudget(1, 'tooling = my-runner\ntooling = yes');
});

test('tooling alone is no evidence', () => {
  assert.match(check(2, [record(NPM), ...limit]), /Only tooling ran/);
});

test('a baseline leaves tooling out too, which a saved report cannot', () => {
  assert.match(check(1, [planted, '--baseline', healthy]), /OVER +baseline longest stall: \d+ ms, was 1?\d\d ms/);
  const report = path.join(h.scratch({ 'report.json': JSON.stringify(h.report(healthy)) }), 'report.json');
  assert.match(check(2, [planted, '--baseline', report]), /does not tell a test runner's time/);
});

test('--process judges only what it names, and must name something', () => {
  const traces = [healthy, record('lazy.js')];
  const { pid } = h.view(traces[1]).process;
  check(0, [...traces, ...limit, '--process', 'mocha']);
  for (const pattern of ['lazy.js', 'lazy', 'l*.js', String(pid), 'mocha, lazy']) check(1, [...traces, ...limit, '--process', pattern]);
  assert.match(check(2, [...traces, ...limit, '--process', 'azy']), /No process matches --process azy.*node lazy\.js/);
});

test('subtests are judged one by one, and promise jobs that cannot be told apart are said to be summed', () => {
  const run = (status, body) => check(status, ['--max-stall', '250ms', '--', ...h.urgent([h.node, 'suite.js'])], {
    env: { NODE_TEST_CONTEXT: undefined },
    cwd: h.scratch({
      'app.js': busy('price'),
      'suite.js': `const { test } = require('node:test');\nconst { price } = require('./app');
        test('all', async (t) => {
          const mock = t.mock.fn(() => price(40));
          for (let i = 0; i < 10; i++) ${body};
        });`,
    }),
  });
  run(0, "await t.test('one', () => price(40))");
  const flood = run(1, 'await mock()');
  assert.match(flood, /advice +Several short tests may have been summed/);
  assert.doesNotMatch(flood, /Worker/);
  assert.doesNotMatch(run(1, 'mock()'), /summed/);
});

// Every culprit over a limit, and the ways to allow one.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');
const { check, command, culpritsOf, program, verdict } = require('./check-support');

const { trace } = h.record(h.urgent(command('steps', 'both:200', 'parseBody:200', 'parseBody:210')));
const limit = ['--max-stall', '100ms'];
const [known, other] = ['the known stall', 'the other stall'].map((text) => h.lineOf(program, text));

test('--json has every culprit once, also two that share a span', () => {
  const { verdict: outcome, checks: [stall, lag] } = verdict(1, [trace, ...limit, '--max-lag-p99', '1m']);
  assert.deepEqual([outcome, stall.outcome, stall.limit, stall.unit, lag.outcome], ['failed', 'failed', 100, 'ms', 'passed']);
  h.near(stall.value, 620, 60);
  assert.deepEqual(culpritsOf(stall), ['loadConfig', 'parseBody', 'renderPage']);
  const { file, line, max_ms } = stall.culprits.find((culprit) => culprit.function === 'renderPage');
  assert.deepEqual([file, line], [program, other]);
  h.near(max_ms, 200, 80);
  assert.deepEqual(culpritsOf(verdict(1, [trace, '--max-stall', '350ms']).checks[0]), ['loadConfig']);
});

test('each is annotated once, however many limits it breaks', () => {
  const printed = check(1, [trace, ...limit, '--max-lag-p99', '100ms', '--max-saturation', '1%', '--github'], { env: { GITHUB_WORKSPACE: h.root } });
  const annotations = printed.split('\n').filter((line) => line.startsWith('::'));
  assert.equal(new Set(annotations.map((text) => /line=\d+/.exec(text)[0])).size, 3);
  assert.equal(annotations.length, 3);
  assert.match(annotations[0], /loadConfig.*also max-lag-p99.*also max-saturation/);
});

test('with --json, a command that prints and fails still leaves only JSON, with its culprits', () => {
  const failing = ['sh', '-c', 'echo noise; "$@"; exit 3', 'sh', ...command('steps', 'loadConfig:150', 'renderPage:150')];
  const { verdict: outcome, checks } = verdict(2, [...limit, '--github', '--', ...failing]);
  assert.deepEqual([outcome, checks[0].name, culpritsOf(checks[1])], ['unknown', 'command', ['loadConfig', 'renderPage']]);
});

test('allow takes lists and lines', () => {
  const allowing = (status, list) => check(status, [trace, ...limit], { cwd: h.scratch({ 'uvscope.ini': `allow = ${list}` }) });
  for (const list of [
    'loadConfig, renderPage,parseBody,',
    '"loadConfig", "renderPage", "parseBody"',
    "['both', 'parseBody']",
    `gate.js:${known}, node/gate.js:${other}:5, parseBody`,
    `gate.js:${h.lineOf(program, 'steps[name]')}`,
    `both, parseBody (gate.js:${other + 3})`,
  ]) {
    assert.doesNotMatch(allowing(0, list), /matched no/);
  }
  assert.match(allowing(1, `both, gate.js:${other + 4}`), /gate\.js:\d+ matched no stall/);
  assert.match(allowing(2, ', ,'), /line 1: allow needs the name/);
});

test('a right name that shares its span with too much else is not called misspelled', () => {
  const printed = check(1, [trace, ...limit, '--allow', 'loadConfig']);
  assert.match(printed, /counted +loadConfig ran in 1 span that other code held for up to \d+ ms/);
  assert.doesNotMatch(printed, /spelling/);
});

'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { check, command, program } = require('./check-support');

h.needs('xmllint', 'cmark-gfm');

const { trace } = h.record(command('steps', 'loadConfig:200'));
const limits = ['--max-stall', '100ms', '--max-lag-p99', '1m', '--max-pool-wait', 'zlib=1s'];

function xpath(file, expression) {
  const result = h.run(['xmllint', '--xpath', expression, file]);
  assert.deepEqual([result.status, result.stderr], [0, '']);
  return result.stdout.trim();
}

/** As GitHub renders it, but with raw HTML let through so that any would show. */
const rendered = (file) => h.run(['cmark-gfm', '--unsafe', '-e', 'table', '-e', 'autolink', file]).stdout;

const commands = (printed) => printed.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line));

test('JUnit has a case for each limit, and an error where there is no verdict', () => {
  const file = path.join(h.scratch(), 'out.xml');
  check(1, [trace, ...limits, '--junit', file]);
  assert.equal(xpath(file, 'concat(//@tests, //@failures, //@errors, count(//testcase))'), '3113');
  assert.match(xpath(file, 'string(//testcase[@name="max-stall"]/failure)'), /limit of 100 ms[^]*loadConfig/);
  assert.match(xpath(file, 'string(//error)'), /No job of the kind zlib/);
  check(2, [...limits, '--junit', file, '--', 'false']);
  assert.match(xpath(file, 'string(//error/@message)'), /exit status 1/);
});

test('in GitHub Actions it annotates the line and adds to the summary, unasked', () => {
  const summary = path.join(h.scratch({ summary: 'earlier step\n' }), 'summary');
  const env = { GITHUB_ACTIONS: 'true', GITHUB_WORKSPACE: h.root, GITHUB_STEP_SUMMARY: summary };
  const [breach, doubt, ...rest] = commands(check(1, [trace, ...limits], { env }));
  const line = h.lineOf(program, 'the known stall');
  assert.ok(breach.startsWith(`::error file=tests/programs/node/gate.js,line=${line},title=uvscope max-stall::`), breach);
  assert.match(doubt, /^::error title=.*cannot be judged::/);
  assert.deepEqual(rest, []);
  assert.match(rendered(summary), /^<p>earlier step<\/p>\n<h3>uvscope check FAILED[^]*<td><strong>over/);

  assert.deepEqual(commands(check(1, [trace, ...limits, '--no-github'], { env })), []);
  assert.deepEqual(commands(check(1, [trace, ...limits])), []);
  assert.match(commands(check(1, [trace, ...limits, '--github']))[0], /^::error title=/, 'outside the workspace');
});

test('an output that cannot be written is refused before the command runs', () => {
  const cwd = h.scratch({ 'uvscope.ini': 'max-stall = 1s' });
  assert.match(check(2, ['--junit', 'no/out.xml', '--', 'touch', 'ran'], { cwd }), /cannot write no\/out\.xml/);
  assert.match(check(2, ['--markdown', './uvscope.ini', '--', 'touch', 'ran'], { cwd }), /is an input/);
  assert.deepEqual(fs.readdirSync(cwd), ['uvscope.ini']);
  assert.match(check(2, [trace, '--junit', '/dev/full'], { cwd }), /No space left/);
});

test('names from the traced program stay text in every output', () => {
  const name = '::stop::<b>&"\';`|``[a](b) ##[x]\n::error::%0A\x1b[2J]]>é\uffff';
  const shown = '::stop::<b>&"\';`|``[a](b) ##\\x5bx]\\x0a::error::%0A\\x1b[2J]]>é\\uffff';
  const cwd = h.scratch({
    'a,b:c%.js': `const fs = require('fs'), o = { ${JSON.stringify(name)}() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200); } };
      fs.stat('.', () => setTimeout(Object.values(o)[0], 20));`,
  });
  const args = ['--max-stall', '100ms', '--baseline', h.record(command('healthy')).trace, '--floor', '90ms'];
  const outputs = ['--github', '--junit', 'out.xml', '--markdown', 'out.md'];
  const printed = check(1, [...args, ...outputs, '--allow', '<u>\n', '--', h.node, 'a,b:c%.js'], { cwd });

  assert.ok(printed.includes(shown) && !printed.includes('\x1b'), printed);
  for (const line of commands(printed)) assert.match(line, /^::error file=a%2Cb%3Ac%25\.js,line=1,title=uvscope [^:,]*::(?!.*##\[)/);
  assert.ok(commands(printed)[0].includes(shown.replace('%', '%25')));
  assert.ok(xpath(path.join(cwd, 'out.xml'), 'string(//failure)').includes(shown));
  assert.ok(xpath(path.join(cwd, 'out.xml'), 'string(//testcase[contains(@name, "new culprit")]/@name)').includes(shown));

  const html = rendered(path.join(cwd, 'out.md'));
  const tags = new Set([...html.matchAll(/<(\w+)/g)].map(([, tag]) => tag));
  assert.equal([...tags].sort().join(' '), 'code h3 h4 li p strong table tbody td th thead tr ul');
  assert.ok(html.includes(shown.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('"', '&quot;')));
});

test('a program whose name is not UTF-8 still gives valid XML', () => {
  const cwd = h.scratch();
  const start = ['sh', '-c', 'n=$(printf "./x\\377<i>"); cp "$0" "$n"; exec "$n" on-another-thread', h.program('loops')];
  check(1, ['--max-stall', '10ms', '--junit', 'out.xml', '--', ...start], { cwd });
  assert.match(xpath(path.join(cwd, 'out.xml'), 'string(//failure)'), /x\ufffd<i> \(pid/);
});

// What `report --html` and `export` do to the file that they are given, and to others.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');

function syntheticTrace(seconds, detailedTurns) {
  const trace = path.join(h.scratch(), 'trace');
  assert.equal(h.run([h.program('long-trace'), trace, seconds, '1', '1', detailedTurns]).status, 0);
  return trace;
}

const trace = syntheticTrace('20', '0');
const writers = {
  html: ['report', '--html'],
  ...Object.fromEntries(
    ['perfetto', 'folded', 'pprof'].map((format) => [format, ['export', '--format', format, '-o']]),
  ),
};

function assertRefused(result, message) {
  assert.equal(result.status, 2);
  assert.match(result.stderr, message);
}

for (const [name, args] of Object.entries(writers)) {
  const write = (file, from = trace) => h.uvscope([...args, file, from]);

  test(`${name}: it is private, the same each time, and replaces only its own kind`, () => {
    const folder = h.scratch({ 'notes.txt': 'mine 1\n', 'index.html': '<!doctype html>\n<p>mine' });
    const file = path.join(folder, 'out');
    assert.equal(write(file).status, 0);
    const first = fs.readFileSync(file);
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    fs.appendFileSync(file, 'stale');
    assert.equal(write(file).status, 0);
    assert.ok(fs.readFileSync(file).equals(first));
    assert.ok(h.uvscope([...args, '-', trace], { encoding: 'buffer' }).stdout.equals(first));

    const [process] = fs.readdirSync(trace).map((entry) => path.join(trace, entry));
    const before = fs.readdirSync(process);
    fs.symlinkSync('notes.txt', path.join(folder, 'link'));
    for (const other of [
      'notes.txt',
      'index.html',
      'link',
      ...before.map((entry) => path.join(process, entry)),
    ]) {
      const bytes = fs.readFileSync(path.resolve(folder, other));
      assertRefused(write(path.resolve(folder, other)), bytes.length ? /exists, and is not .* Remove it/ : /is inside a trace/);
      assert.ok(fs.readFileSync(path.resolve(folder, other)).equals(bytes));
    }
    assertRefused(write(trace), /is a folder/);
    assertRefused(write(path.join(process, 'out')), /is inside a trace/);
    assert.deepEqual(fs.readdirSync(process), before);
  });

  test(`${name}: a failure leaves the earlier file, and nothing else`, () => {
    const folder = h.scratch();
    const file = path.join(folder, 'out');
    write(file);
    const earlier = fs.readFileSync(file);
    assertRefused(write(file, path.join(folder, 'absent')), /cannot read the trace/);
    assertRefused(
      h.run(['sh', '-c', 'ulimit -f 2; exec "$@"', 'sh', h.uvscopePath, ...args, file, trace]),
      /cannot write/,
    );
    assertRefused(write(path.join(folder, 'absent/out')), /cannot write .*No such file/);
    assertRefused(write('/dev/full'), /No space left/);
    assert.deepEqual(fs.readdirSync(folder), ['out']);
    assert.ok(fs.readFileSync(file).equals(earlier));
  });
}

test('an export that is interrupted leaves nothing', async () => {
  const folder = h.scratch();
  const child = h.start([
    h.uvscopePath,
    ...writers.perfetto,
    path.join(folder, 'out'),
    syntheticTrace('20', '10000'),
  ]);
  const hasBegun = () =>
    fs.readdirSync(folder).some((name) => fs.statSync(path.join(folder, name)).size > 0);
  while (!hasBegun() && child.exitCode === null) await sleep(2);
  await h.kill(child, 'SIGINT');
  assert.deepEqual([child.signalCode, fs.readdirSync(folder)], ['SIGINT', []]);
});

test('a wrong command line names its fix, and writes nothing', () => {
  const cwd = h.scratch({ 'other.json': '{}' });
  for (const [args, message] of [
    [['export', trace, '-o', 'out'], /needs --format perfetto, folded or pprof/],
    [['export', trace, '--format', 'svg', '-o', 'out'], /no format "svg"/],
    [['export', trace, '--format', 'folded'], /needs -o FILE/],
    [['report', trace, '--json', '--baseline', trace], /--baseline is for the text report and --html/],
    [['report', trace, '--html', 'out', '--baseline', 'other.json'], /is not a report/],
    [['report', trace, '--html', '-', '--json'], /cannot both/],
    [['report', trace, '--html', ''], /needs a file name/],
  ]) {
    assertRefused(h.uvscope(args, { cwd }), message);
  }
  assert.deepEqual(fs.readdirSync(cwd), ['other.json']);
});

test('a profile with no stalls in it says so', () => {
  const result = h.uvscope([...writers.folded, '-', trace, '--to', '300ms']);
  assert.deepEqual([result.status, result.stdout], [0, '']);
  assert.match(result.stderr, /profile is empty/);
});

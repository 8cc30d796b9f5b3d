// What `uvscope check` adds to a test run, its own judging included.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const h = require('../support/harness');
const { BABEL, env, folderWith } = require('../apps/runners/projects');
const { median, rounds, row } = require('./measure');

const SECONDS = Number(process.env.UVSCOPE_BENCH_SECONDS ?? 60);
const ROUNDS = Number(process.env.UVSCOPE_BENCH_ROUNDS ?? 7);

// A fixed amount of work and no waiting, so that nothing hides a cost.
const spec = (number) => `const total = (count: number) => Array.from({ length: count }, (_, i) => ({ cents: i })).reduce((sum, { cents }) => sum + cents, 0);
${Array.from({ length: 20 }, (_, i) => `test('order ${i}', () => expect(total(${20_000 + number + i})).toBeGreaterThan(0));`).join('\n')}`;

function suite(files) {
  return folderWith({
    'package.json': JSON.stringify({ scripts: { test: 'jest --runInBand' } }),
    'jest.config.json': JSON.stringify({ transform: { '\\.ts$': BABEL }, cacheDirectory: 'cache', watchman: false }),
    ...Object.fromEntries(Array.from({ length: files }, (_, i) => [`orders${i}.test.ts`, spec(i)])),
  });
}

/** Of all children that have ended, in clock ticks. */
function childrenCpu() {
  const fields = fs.readFileSync('/proc/self/stat', 'latin1').split(') ').at(-1).split(' ');
  return Number(fields[13]) + Number(fields[14]);
}

/** With a cold cache, as in CI. */
function runJest(cwd, prefix = []) {
  fs.rmSync(path.join(cwd, 'cache'), { recursive: true, force: true });
  const [start, cpu] = [performance.now(), childrenCpu()];
  const { status, stdout, stderr } = h.run([...prefix, 'npm', 'test'], { cwd, env, timeout: 900_000 });
  assert.equal(status, 0, stderr.slice(-2000) + stdout);
  return { seconds: (performance.now() - start) / 1000, cpu: childrenCpu() - cpu };
}

async function gate() {
  const [few, more] = [10, 50].map((files) => runJest(suite(files)).seconds);
  const files = Math.max(1, Math.round(10 + (40 * (SECONDS - few)) / (more - few)));
  const cwd = suite(files);
  const all = await rounds(ROUNDS, {
    bare: () => runJest(cwd),
    checked: () => runJest(cwd, [h.uvscopePath, 'check', '--no-github', '--max-stall', '1s', '--']),
  });
  row(`jest on ${files} files`, median(all, ({ bare }) => bare.seconds, ' s'));
  row('  check adds (at most 3%)', median(all, ({ bare, checked }) => 100 * (checked.seconds / bare.seconds - 1), '%'));
  row('  and in CPU time, felt when no core is free', median(all, ({ bare, checked }) => 100 * (checked.cpu / bare.cpu - 1), '%'));
}

module.exports = { gate };

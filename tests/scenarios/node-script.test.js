// The script in a trace is the one that Node runs, and never another argument.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { eventually } = require('../support/live');

const cwd = h.scratch({ 'app.js': '', '-app.js': '', other: '', both: '', 'both.js': '', 'a.json': '{}' });

/** As for `doctor`, the shim describes the process before Node reads its options, so their values need not be valid. */
async function scriptOf(args, env) {
  const trace = path.join(h.scratch(), 'trace');
  const probe = { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace, UVSCOPE_PROBE: '1' };
  const child = h.start([h.node, ...args], { cwd, stdio: 'ignore', env: { ...probe, ...env } });
  const { script } = await eventually(() => h.view(trace).process).finally(() => h.kill(child));
  return script && path.relative(cwd, script);
}

test('the script is the first word that is no option and no value', async () => {
  for (const [line, script] of [
    ['app other', 'app.js'],
    ['both', 'both'],
    ['--expose-gc --title=x app.js other', 'app.js'],
    ['--report_filename other app.js', 'app.js'],
    ['--experimental-config-file a.json app.js', 'app.js'],
    ['-- -app.js other', '-app.js'],
    ['-r other -- app.js', 'app.js'],
    ['absent other', null],
    ['inspect other', null],
    ['-e 0 other', null],
    ['--eval=0 -- other', null],
    ['- other', null],
    ['-- - other', null],
    ['--snapshot-blob=x other', null],
    ['--title', null],
    [`--title=${'x'.repeat(8176 - h.node.length)} other.secret`, null],
  ]) {
    assert.equal(await scriptOf(line.split(' ')), script, line.slice(0, 60));
  }
  assert.equal(await scriptOf(['other'], { NODE_OPTIONS: '--snapshot-blob=x' }), null);
});

test("no option in this Node's own table has its value taken for the script", async () => {
  const list = `const binding = require('internal/test/binding').internalBinding('options');
    const { options } = (binding.getCLIOptionsInfo ?? binding.getCLIOptions)();
    [...options].filter(([name, { type }]) => name[0] === '-' && type > binding.types.kBoolean).map(([name]) => name).join(' ')`;
  const options = h.run([h.node, '--expose-internals', '-p', list]).stdout.trim().split(' ');
  assert.ok(options.includes('--require'));
  for (const option of options) assert.notEqual(await scriptOf([option, 'other', 'app.js']), 'other', option);
});

test('a program that may only embed Node keeps no argument, and its start-up still ends in the right place', () => {
  const wait = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150)';
  const home = h.scratch({ 'bin/app.mjs': `${wait}; setTimeout(function hold() { ${wait}; }, 20);` });
  fs.copyFileSync(h.node, `${home}/bin/node-packed`);
  fs.symlinkSync(path.join(fs.realpathSync(h.node), '../../lib'), `${home}/lib`); // for a shared libnode
  const { process: traced, main } = h.record(h.urgent([`${home}/bin/node-packed`, `${home}/bin/app.mjs`]));
  assert.equal(traced.script, null);
  assert.equal(h.onlyStall(main).culprit.function, 'hold');
});

test('doctor does not start the script of `node --run`', () => {
  const cwd = h.scratch({ 'package.json': JSON.stringify({ scripts: { start: 'touch ran' } }) });
  const { stdout } = h.uvscope(['doctor', '--', h.node, '--run', 'start'], { cwd });
  assert.match(stdout, /yes {2}stacks of a computing thread[^]*ran no JavaScript/);
  assert.deepEqual(fs.readdirSync(cwd), ['package.json']);
});

// Under a loader or a test runner, the script that V8 runs is not the file on disk.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../../support/harness');

const original = path.join(__dirname, 'orders.ts');
const source = fs.readFileSync(original, 'utf8');
const [computes, waits] = ['// computes', '// waits'].map((text) => h.lineOf(original, text));
const modules = path.join(__dirname, 'node_modules');

const RUN = 'checkOut();\n';
const SPEC = "import { checkOut } from './orders';\ntest('checks out', checkOut);\n";
const TSCONFIG = { compilerOptions: { target: 'es2022', module: 'commonjs', isolatedModules: true, types: [] } };
const jest = (transformer) => ({
  files: { 'orders.test.ts': SPEC, 'jest.config.json': JSON.stringify({ transform: { '\\.ts$': transformer }, cacheDirectory: 'cache' }) },
  args: ['node_modules/jest/bin/jest.js', '--runInBand'],
});
const BABEL = { presets: ['@babel/preset-typescript'], plugins: ['@babel/plugin-transform-modules-commonjs'] };

const RUNNERS = {
  tsx: { files: { 'orders.ts': source + RUN }, args: ['node_modules/tsx/dist/cli.mjs', 'orders.ts'] },
  'tsx, as a module': {
    files: { 'orders.ts': source + RUN, 'package.json': '{"type": "module"}' },
    args: ['node_modules/tsx/dist/cli.mjs', 'orders.ts'],
  },
  'ts-node': { files: { 'orders.ts': source + RUN }, args: ['node_modules/ts-node/dist/bin.js', '-T', 'orders.ts'] },
  'babel-jest': jest(['babel-jest', BABEL]),
  'ts-jest': jest('ts-jest'),
  vitest: { files: { 'orders.test.ts': SPEC }, args: ['node_modules/vitest/vitest.mjs', 'run', '--globals', '--no-cache'] },
  '--experimental-transform-types': { files: { 'orders.ts': source + RUN }, args: ['--experimental-transform-types', 'orders.ts'] },
  '--experimental-strip-types': {
    files: { 'orders.ts': source.replace(/export enum[^}]*}/, 'const Currency = { Yen: 1 };\n\n\n') + RUN },
    args: ['--experimental-strip-types', 'orders.ts'],
  },
};

function project(files) {
  const cwd = h.scratch({ 'package.json': '{}', 'tsconfig.json': JSON.stringify(TSCONFIG), 'orders.ts': source, ...files });
  fs.symlinkSync(modules, path.join(cwd, 'node_modules'));
  return cwd;
}

/** The two functions' stalls. A runner has stalls of its own, in other files. */
function culprits(node, args, cwd) {
  const { json, trace } = h.record(h.urgent([node, ...args]), { cwd, report: ['--own-time'] });
  assert.equal(h.run(['grep', '-rqE', 'Compilers drop|cents', trace]).status, 1, 'source text is in the trace');
  return json.processes
    .flatMap(({ loops }) => loops.flatMap(({ stalls }) => stalls))
    .filter(({ culprit, duration_ms }) => duration_ms >= 190 && culprit?.file === path.join(cwd, 'orders.ts'))
    .sort((a, b) => a.start_ms - b.start_ms)
    .map(({ culprit }) => [culprit.function, culprit.line]);
}

const RIGHT = [['priceOrder', computes], ['lockOrder', waits]];

// `./dev test` keeps a recent Node in its cache.
const nodes = [h.node, path.join(process.env.UVSCOPE_CACHE ?? '', 'node/bin/node')].filter((node) => fs.existsSync(node));
const nodeFor = ([first]) => nodes.find((node) => !first.startsWith('--') || h.run([node, first, '-e', '']).status === 0);

for (const [name, { files, args }] of Object.entries(RUNNERS)) {
  test(`${name}: the function, file and line are those that were written`, (t) => {
    const node = nodeFor(args);
    if (!node) return t.skip('no Node here has this option; set UVSCOPE_SUBJECT to Node 22 or 24');
    assert.deepEqual(culprits(node, args, project(files)), RIGHT);
  });
}

test('a minified bundle has its original names', () => {
  const cwd = project({ 'orders.ts': source + RUN });
  require('esbuild').buildSync({
    absWorkingDir: cwd, entryPoints: ['orders.ts'], outfile: 'dist/app.js', bundle: true, minify: true, sourcemap: true,
  });
  assert.doesNotMatch(fs.readFileSync(path.join(cwd, 'dist/app.js'), 'utf8'), /function priceOrder|lockOrder=/);
  assert.deepEqual(culprits(h.node, ['dist/app.js'], cwd), RIGHT);
});

test('a loader that makes no map gets no line', () => {
  const loader = `require.extensions['.ts'] = (module, file) =>
    module._compile(require('esbuild').transformSync(require('fs').readFileSync(file), { loader: 'ts', format: 'cjs' }).code, file);
    require('./orders.ts').checkOut();`;
  assert.deepEqual(culprits(h.node, ['main.js'], project({ 'main.js': loader })), RIGHT.map(([name]) => [name, null]));
});

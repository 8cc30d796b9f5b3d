// Small projects under each test runner, healthy or with a planted stall.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const h = require('../../support/harness');

const modules = path.join(__dirname, 'node_modules');

// Its work is measured in the thread's CPU time, so that a busy machine does not shorten it.
// It reads that clock seldom, or cpuMs would be a culprit too.
const orders = (isTypeScript) => `${isTypeScript ? 'interface Order {\n  cents: number;\n}\ndeclare const require: any;\n' : ''}
const fs = require('node:fs');
const cpuMs = () => Number(fs.readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[0]) / 1e6;

${isTypeScript ? 'export function priceOrder(ms: number): number {' : 'exports.priceOrder = function priceOrder(ms) {'}
  let sum = 1;
  for (const end = cpuMs() + ms; cpuMs() < end; ) for (let i = 0; i < 3e6; i++) sum += i % 7; // computes
  return sum;
}
`;

// The first test is synchronous, and so shares its span with the loading and compiling before it.
const spec = (header, ms) => `${header}
test('prices an order', () => {
  if (!priceOrder(${ms})) throw new Error('no price');
});
test('waits for a payment', () => new Promise((resolve) => setTimeout(resolve, 20)));
`;

const IMPORT = "import { priceOrder } from '../orders';\ndeclare const test: any, setTimeout: any;";
const REQUIRE = "const { priceOrder } = require('../orders');";
const BABEL = ['babel-jest', { presets: ['@babel/preset-typescript'], plugins: ['@babel/plugin-transform-modules-commonjs'] }];
const TSCONFIG = { compilerOptions: { target: 'es2022', module: 'commonjs', lib: ['es2015'], types: [], skipLibCheck: true, esModuleInterop: true } };

// Jest runs a few quick tests in band whatever it is told, unless its workers have a memory limit.
const jest = (transformer) => ({
  header: IMPORT,
  files: { 'jest.config.json': JSON.stringify({ transform: { '\\.ts$': transformer }, cacheDirectory: 'cache', watchman: false, testTimeout: 60_000 }) },
  modes: { 'in band': 'jest --runInBand', workers: 'jest --maxWorkers=2 --workerIdleMemoryLimit=4GB' },
  hasCache: true,
});

const RUNNERS = {
  'babel-jest': jest(BABEL),
  'ts-jest': jest('ts-jest'),
  vitest: { header: IMPORT, modes: { forks: 'vitest run --globals --no-cache --testTimeout=0 --pool=forks', threads: 'vitest run --globals --no-cache --testTimeout=0 --pool=threads' } },
  mocha: { header: `${REQUIRE}\nconst test = it;`, modes: { serial: 'mocha --timeout 0', parallel: 'mocha --timeout 0 --parallel --jobs 2' } },
  'node:test': { header: `${REQUIRE}\nconst { test } = require('node:test');`, modes: { '--test': 'node --test', 'one file': 'node test/orders.test.js' } },
};

const LAUNCHERS = {
  npm: () => ['npm', 'test'],
  npx: (script) => ['npx', '--no', '-c', script],
  pnpm: () => [path.join(modules, '.bin/pnpm'), 'test'],
  yarn: () => [path.join(modules, '.bin/yarn'), 'test'],
};

// No package manager may ask a registry for anything.
const env = {
  PATH: `${path.dirname(h.node)}:${process.env.PATH}`,
  npm_config_update_notifier: 'false',
  npm_config_offline: 'true',
  YARN_DISABLE_SELF_UPDATE_CHECK: 'true',
  NODE_TEST_CONTEXT: undefined,
};

/** A folder with these files, and the packages that are installed here. */
function folderWith(files) {
  const cwd = h.scratch({ 'package.json': '{}', ...files });
  fs.symlinkSync(modules, path.join(cwd, 'node_modules'));
  return cwd;
}

const folders = new Map();

/**
 * A runner's variants, by number. The mode changes with each, the cache is cold for two and then
 * warm for two, and sixteen in a row hold every combination with a launcher.
 */
function variant(name, number, stallMs) {
  const { header, files, modes, hasCache } = RUNNERS[name];
  const [mode, script] = Object.entries(modes)[number % 2];
  const [launcher, launch] = Object.entries(LAUNCHERS)[(number + (number >> 2)) % 4];
  const extension = header === IMPORT ? 'ts' : 'js';
  const key = `${name} ${stallMs}`;
  const isWarm = hasCache && Boolean(number & 2) && folders.has(key);
  if (!folders.has(key)) {
    folders.set(key, folderWith({
      'tsconfig.json': JSON.stringify(TSCONFIG),
      [`orders.${extension}`]: orders(extension === 'ts'),
      [`test/orders.test.${extension}`]: spec(header, stallMs),
      [`test/refunds.test.${extension}`]: spec(header, 1),
      ...files,
    }));
  }
  const cwd = folders.get(key);
  fs.writeFileSync(path.join(cwd, 'package.json'), JSON.stringify({ private: true, scripts: { test: script } }));
  if (!isWarm) fs.rmSync(path.join(cwd, 'cache'), { recursive: true, force: true });
  const file = path.join(cwd, `orders.${extension}`);
  const title = [name, mode, ...(hasCache ? [isWarm ? 'warm' : 'cold'] : []), launcher].join(', ');
  return { title, cwd, command: launch(script), planted: { file, line: h.lineOf(file, '// computes') } };
}

module.exports = { BABEL, env, folderWith, names: Object.keys(RUNNERS), orders, variant };

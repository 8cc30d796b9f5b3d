// npm installs from a git repository, which has only the sources, and the command then works.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('cmake', 'git', 'npm');

function succeed(command, options) {
  const result = h.run(command, { timeout: 600_000, ...options });
  assert.equal(result.status, 0, `${command.join(' ')}\n${result.stdout}${result.stderr}`);
  return result;
}

/** A repository with the working tree's files, committed or not. */
function makeRepository() {
  const repository = h.scratch();
  const git = ['git', `--git-dir=${repository}`, '-c', 'user.name=test', '-c', 'user.email=test@localhost'];
  succeed([...git, 'init', '-q', '--bare']);
  const files = ['package.json', ...require('../../package.json').files, 'tests/CMakeLists.txt'];
  succeed([...git, `--work-tree=${h.root}`, 'add', ...files], { cwd: h.root });
  succeed([...git, `--work-tree=${h.root}`, 'commit', '-qm', 'All'], { cwd: h.root });
  return repository;
}

test('npx uvscope works after an install from git', h.unlessSanitized('it makes a build of its own'), () => {
  const cwd = h.scratch({ 'package.json': '{}' });
  const env = { npm_config_cache: `${cwd}/cache`, CMAKE_BUILD_TYPE: 'Quick' }; // no optimizer, to save time
  succeed(['npm', 'install', `git+file://${makeRepository()}`, '--no-audit', '--no-update-notifier'], { cwd, env });

  const withNoTools = h.run([process.execPath, 'node_modules/.bin/uvscope', '--version'], { cwd, env: { PATH: cwd } });
  assert.equal(withNoTools.status, 2);
  assert.match(withNoTools.stderr, /the build failed[^]*apt install .*cmake/);

  const npx = (...args) => succeed(['npx', '--offline', 'uvscope', ...args], { cwd, env });
  assert.equal(npx('--version').stdout, `uvscope ${require('../../package.json').version}\n`);
  const { stderr } = npx('record', '-q', '-o', 'trace', '--', process.execPath, h.script('packages.js'));
  assert.doesNotMatch(stderr, /compiling/);
  assert.ok(h.view(`${cwd}/trace`).main.stalls.some(({ culprit }) => culprit?.function === 'holdTheLoop'));
  assert.equal(fs.readdirSync(`${cwd}/node_modules/uvscope/build`).length, 1);
});

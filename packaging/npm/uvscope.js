#!/usr/bin/env node
// Runs the uvscope in platforms/, or one built from the sources, and ends as it does. The shim is
// only preloaded further down, so this Node is not traced. It never touches process.stdin or stdout,
// which would change their modes.
'use strict';
const { spawn, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

/** @type {NodeJS.Signals[]} */
const RELAYED = [
  'SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGABRT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2', 'SIGALRM', 'SIGCONT', 'SIGWINCH', 'SIGPWR',
];
const FROM_TERMINAL = ['SIGINT', 'SIGQUIT', 'SIGWINCH'];
// Of others, Node ignores some, and the rest would put its core file in place of the program's.
const SAFE_TO_DIE_OF = ['SIGHUP', 'SIGINT', 'SIGKILL', 'SIGTERM', 'SIGUSR2', 'SIGALRM'];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  fs.writeSync(2, `uvscope: ${message}\n`);
  process.exit(2);
}

/**
 * @param {string} sources
 * @param {string} work
 * @returns {string | undefined} what went wrong
 */
function compile(sources, work) {
  const jobs = String(os.cpus().length || 1);
  const generator = spawnSync('ninja', ['--version']).error ? [] : ['-G', 'Ninja'];
  for (const step of [
    ['-S', sources, '-B', work, ...generator],
    ['--build', work, '--parallel', jobs],
    ['--install', work, '--prefix', path.join(work, 'installed')],
  ]) {
    const { status, error, stdout, stderr } = spawnSync('cmake', step, { encoding: 'utf8', maxBuffer: Infinity });
    if (status !== 0) return error?.message ?? (stderr || stdout).split('\n').slice(-20).join('\n');
  }
}

/**
 * An install from git has only the sources. An install script would not do: package managers may
 * skip it in silence, and npm would first fetch all the development tools.
 * @param {string} sources
 * @param {string} home
 */
function build(sources, home) {
  fs.writeSync(2, 'uvscope: compiling itself, this once. It takes about half a minute.\n');
  let work;
  try {
    fs.mkdirSync(path.dirname(home), { recursive: true });
    work = fs.mkdtempSync(`${home}-`);
  } catch {
    fail(`cannot write in ${sources}. Run \`npx uvscope --version\` once as the user who installed it.`);
  }
  let failure = compile(sources, work);
  try {
    if (!failure) fs.renameSync(path.join(work, 'installed'), home);
  } catch (error) {
    if (!fs.existsSync(home)) failure = String(error); // or another run was faster
  }
  fs.rmSync(work, { recursive: true });
  if (!failure) return;
  const packages = fs.readFileSync(path.join(sources, 'scripts/packages/build.txt'), 'utf8').trim().split('\n');
  fail(`the build failed:\n${failure}\nOn Debian or Ubuntu it needs: sudo apt install ${packages.join(' ')}`);
}

/** @returns {string} */
function findCommand() {
  const platforms = path.join(__dirname, 'platforms');
  const platform = `${process.platform}-${process.arch}`;
  if (!fs.existsSync(platforms)) {
    const sources = path.join(__dirname, '../..');
    const home = path.join(sources, 'build', platform);
    if (!fs.existsSync(home)) build(sources, home);
    return path.join(home, 'bin/uvscope');
  }
  const available = fs.readdirSync(platforms);
  if (!available.includes(platform)) {
    fail(`this package is for ${available.join(' and ')}, and this is ${platform}. Build uvscope from source here.`);
  }
  return path.join(platforms, platform, 'bin/uvscope');
}

/** Whether a terminal's signals reach our process group, and so the program, without us. */
function isInForeground() {
  const stat = fs.readFileSync('/proc/self/stat', 'utf8');
  const [, , group, , , foregroundGroup] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return group === foregroundGroup;
}

/** @param {NodeJS.Signals} signal */
function dieOf(signal) {
  process.exitCode = 128 + os.constants.signals[signal];
  process.removeAllListeners(signal);
  if (SAFE_TO_DIE_OF.includes(signal)) process.kill(process.pid, signal);
}

const command = findCommand();
// These verbs know which signals have reached their command already, and drop our copies.
const dropsCopies = ['record', 'check'].includes(process.argv[2] ?? '');
for (const signal of RELAYED) {
  process.on(signal, () => {
    if (dropsCopies || !(FROM_TERMINAL.includes(signal) && isInForeground())) child.kill(signal);
  });
}
const child = spawn(command, process.argv.slice(2), { stdio: 'inherit' });
child.on('error', (error) => fail(`cannot run ${command}: ${error.message}. Install it again.`));
child.on('exit', (code, signal) => {
  if (signal) dieOf(signal);
  else process.exitCode = code ?? 2;
});

// Runs the real command and shim for the scenario tests.
//
// A traced program prints what it measured of itself as JSON on its last line, and tests compare
// the report with that, so that a busy machine does not fail them.
'use strict';
const assert = require('node:assert/strict');
const { spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const root = path.resolve(__dirname, '../..');
const build = process.env.UVSCOPE_BUILD ?? path.join(root, 'build/release');
const uvscopePath = path.join(build, 'bin/uvscope');
const shim = path.join(build, 'lib/libuvscope.so');

/** Ends a test file that cannot run. In CI that is a failure. */
function skipFile(reason) {
  console.log(`cannot run: ${reason}`);
  process.exit(process.env.CI ? 1 : 77);
}

/** Skips one test that cannot run. In CI that is a failure. */
function cannotRun(context, reason) {
  assert.ok(!process.env.CI, `cannot run: ${reason}`);
  context.skip(reason);
}

/** Skips the whole file unless these commands are on PATH. */
function needs(...commands) {
  for (const command of commands) {
    if (spawnSync('sh', ['-c', 'command -v "$0"', command]).status !== 0) {
      skipFile(`${command} is not installed`);
    }
  }
}

const isSanitized = Boolean(process.env.ASAN_OPTIONS);

/** Test options for what a sanitizer's runtime, which the shim then needs, stands in the way of. */
const unlessSanitized = (reason) => ({ skip: isSanitized && `not with AddressSanitizer: ${reason}` });

/** The Node that is traced, which need not be the one that runs the tests. */
const node = process.env.UVSCOPE_SUBJECT ?? process.execPath;
if (!node) skipFile('there is no Node with a shared libuv; ./dev test gets one with micromamba');

const scratchRoot = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'uvscope-test-')));
const children = new Set();
const killAll = () => children.forEach((child) => child.kill('SIGKILL'));
process.on('exit', () => {
  killAll();
  fs.rmSync(scratchRoot, { recursive: true, force: true });
});

/** A new, empty folder, with these files written into it. */
function scratch(files = {}) {
  const folder = fs.mkdtempSync(path.join(scratchRoot, 'case-'));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  return folder;
}

/** A CPU that the tests may use, for taskset. */
const firstCpu = /Cpus_allowed_list:\s*(\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1];

/** The command at the highest priority that this user may give it. */
const urgent = (command) => (process.getuid() === 0 ? ['nice', '-n', '-20', ...command] : command);

/** The command without root's right to pass over a file's mode. */
const unprivileged = (command) =>
  process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search', ...command] : command;

/** The command under a cap on CPU time, and on memory unless AddressSanitizer reserves its terabytes. */
const capped = (command, megabytes = 64) =>
  ['prlimit', '--cpu=10', ...(isSanitized ? [] : [`--data=${megabytes << 20}`]), ...command];

const program = (name) => path.join(build, 'programs', name);
const script = (name) => path.join(root, 'tests/programs/node', name);

/** Runs a command to its end. `env` adds to the environment. */
function run(command, { env, ...options } = {}) {
  const result = spawnSync(command[0], command.slice(1), {
    encoding: 'utf8',
    timeout: 120_000,
    killSignal: 'SIGKILL',
    maxBuffer: 1 << 28,
    cwd: scratchRoot,
    ...options,
    env: { ...process.env, ...env },
  });
  assert.ifError(result.error);
  return result;
}

const uvscope = (args, options) => run([uvscopePath, ...args], options);

/** The JSON report on a trace, or on several. */
function report(traces, ...args) {
  const result = uvscope(['report', '--json', ...args, ...[traces].flat()]);
  assert.equal(result.status, 0, result.stderr);
  return JSON.parse(result.stdout);
}

/** The report with short cuts to its first process. */
function view(trace, ...args) {
  const json = report(trace, ...args);
  const [first] = json.processes;
  const main = first.loops.find((loop) => loop.role === 'main');
  return { trace, json, process: first, main, pool: first.pool, findings: json.findings };
}

/** Records a command that must succeed. `self` is what it printed, `args` go to `record`, and `report` to `report`. */
function record(command, { args = [], report: reportArgs = [], ...options } = {}) {
  const trace = path.join(scratch(), 'trace');
  const result = uvscope(['record', '-q', '-o', trace, ...args, '--', ...command], options);
  assert.equal(result.status, 0, `${result.signal ?? ''} ${result.stderr}`);
  const lastLine = result.stdout.trim().split('\n').at(-1);
  return { ...view(trace, ...reportArgs), ...result, self: lastLine.startsWith('{') ? JSON.parse(lastLine) : null };
}

/** Starts a command that is killed, at the latest, when the tests end. */
function start(command, { env, ...options } = {}) {
  const child = spawn(command[0], command.slice(1), {
    cwd: scratchRoot,
    stdio: ['pipe', 'pipe', 'inherit'],
    ...options,
    env: { ...process.env, ...env },
  });
  children.add(child);
  child.exited = once(child, 'exit').finally(() => children.delete(child));
  return child;
}

/** Resolves with the next output of a child, and fails if it ends first. */
async function nextOutput(child) {
  child.ended ??= once(child, 'close').then(() => assert.fail('the program ended too soon'));
  child.ended.catch(() => {});
  const [data] = await Promise.race([once(child.stdout, 'data'), child.ended]);
  return String(data);
}

/** Starts a command under the bare shim, and waits for its first output. */
async function preload(command, { env, ...options } = {}) {
  const trace = path.join(scratch(), 'trace');
  const child = start(command, { ...options, env: { LD_PRELOAD: shim, UVSCOPE_DIR: trace, ...env } });
  return { child, trace, output: await nextOutput(child) };
}

async function kill(child, signal = 'SIGKILL') {
  child.kill(signal);
  await child.exited;
}

/** Asserts that `actual` is a number within `slack` of `expected`. */
function near(actual, expected, slack, what = 'value') {
  assert.ok(
    typeof actual === 'number' && Math.abs(actual - expected) <= slack,
    `${what} is ${actual}, and should be ${expected} ± ${slack}`,
  );
}

/** Asserts that a span holds what the program timed, and little else. */
function covers(actual, timed, what = 'duration') {
  assert.ok(
    typeof actual === 'number' && actual >= timed * 0.99 - 0.5 && actual <= timed * 1.02 + 30,
    `${what} is ${actual}, and the program timed ${timed}`,
  );
}

/** A loop's stalls of 100 ms or more, start-up aside. A busy machine can add shorter ones. */
const realStalls = (loop) =>
  loop.stalls.filter((stall) => stall.phase !== 'startup' && stall.duration_ms >= 100);

function onlyStall(loop) {
  const stalls = realStalls(loop);
  assert.equal(stalls.length, 1, JSON.stringify(loop.stalls, (k, v) => (k === 'stack' ? 0 : v), 1));
  return stalls[0];
}

/** The number of the first line of a file that holds this text. */
function lineOf(file, text) {
  const index = fs.readFileSync(file, 'utf8').split('\n').findIndex((line) => line.includes(text));
  assert.ok(index >= 0, `${file} lacks ${text}`);
  return index + 1;
}

const kindOf = (pool, name) =>
  pool.kinds.find(({ kind }) => kind === name) ??
  assert.fail(`no ${name} among ${pool.kinds.map(({ kind }) => kind)}`);

/** The events of one name as babeltrace2 prints them. It must open the trace with no complaint. */
function ctfEvents(trace, name) {
  const result = run(['babeltrace2', trace]);
  assert.deepEqual([result.status, result.stderr], [0, '']);
  return result.stdout.split('\n').filter((line) => line.includes(` uvscope:${name}: `));
}

module.exports = {
  build, cannotRun, capped, covers, ctfEvents, firstCpu, isSanitized, kill, killAll, kindOf, lineOf, near, needs, nextOutput, node,
  onlyStall, preload, program, realStalls, record, report, root, run, scratch, script, shim, skipFile, start,
  unlessSanitized, unprivileged, urgent, uvscope, uvscopePath, view,
};

// Runs the tarball in roots that have an old glibc, from conda-forge's copies of CentOS 7's and
// AlmaLinux 8's, or musl alone.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const h = require('../support/harness');
const { assertPhases, crossBuild, output } = require('./support');

h.needs('bwrap');

const cache = process.env.UVSCOPE_CACHE ?? h.skipFile('./dev ports runs this');
const tarball = crossBuild('tarball');
const shims = [`${tarball}/lib/libuvscope.so`, `${tarball}/lib/musl/libuvscope.so`];
const home = h.scratch();
const node = `${cache}/node/bin/node`;
const app = h.script('packages.js');

const bind = (from, to = from) => ['--ro-bind', from, to];
const rootWith = (...mounts) =>
  ['bwrap', '--proc', '/proc', '--dev', '/dev', '--bind', home, home, '--chdir', home, ...bind(tarball), ...mounts];
function rootOfGlibc(version) {
  const sysroot = `${cache}/glibc-${version}/x86_64-conda-linux-gnu/sysroot`;
  return rootWith(...bind(`${sysroot}/lib64`, '/lib64'), ...bind(`${sysroot}/usr`, '/usr'), ...bind(`${cache}/node`), ...bind(app));
}
const rootOfMusl = rootWith(...bind('/lib/ld-musl-x86_64.so.1'), ...bind(crossBuild('musl')));

let traces = 0;
const newTrace = () => `${home}/trace-${++traces}`;
const preloading = (shim, trace) => ['--setenv', 'LD_PRELOAD', shim, '--setenv', 'UVSCOPE_DIR', trace];

function assertNamesTheLine({ main, process }) {
  assert.deepEqual(process.unmeasured, []);
  const stall = main.stalls.find(({ culprit }) => culprit?.function === 'holdTheLoop');
  assert.deepEqual([stall?.phase, stall?.culprit.line], ['timers', h.lineOf(app, 'Atomics.wait')]);
}

for (const version of ['2.17', '2.28']) {
  test(`on glibc ${version} neither shim keeps a program from starting`, () => {
    for (const shim of [...shims, h.shim]) {
      const command = [...rootOfGlibc(version), ...bind(h.shim), ...preloading(shim, newTrace()), '/usr/bin/getconf', 'GNU_LIBC_VERSION'];
      const { status, stdout, stderr } = h.run(command);
      assert.deepEqual([status, stdout, stderr], [0, `glibc ${version}\n`, '']);
    }
  });
}

test('on glibc 2.17 what the shim loads can be loaded', () => {
  const copies = fs.readdirSync(`${tarball}/lib/uvscope`).filter((name) => name.includes('.so'));
  const preload = ['libpthread.so.0', ...copies.map((name) => `${tarball}/lib/uvscope/${name}`)].join(':');
  const variables = ['--setenv', 'LD_PRELOAD', preload, '--setenv', 'LD_BIND_NOW', '1'];
  const { status, stderr } = h.run([...rootOfGlibc('2.17'), ...variables, '/usr/bin/getconf', 'GNU_LIBC_VERSION']);
  assert.deepEqual([copies.length, status, stderr], [4, 0, '']);
});

test('on glibc 2.28 the command records Node, and names the line', () => {
  const trace = newTrace();
  const { status, stderr } = h.run([...rootOfGlibc('2.28'), `${tarball}/bin/uvscope`, 'record', '-o', trace, '--', node, app]);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /holdTheLoop/);
  assertNamesTheLine(h.view(trace));
});

test('attach reaches from this system into a root with glibc 2.28', async (context) => {
  const code = `console.log(process.pid); const main = () => require(${JSON.stringify(app)});
    const timer = setInterval(() => fs.existsSync('go') && (clearInterval(timer), setTimeout(main, 200)), 20)`;
  const child = h.start([...rootOfGlibc('2.28'), node, '-e', code]);
  const pid = (await h.nextOutput(child)).trim();
  const trace = newTrace();
  const attach = h.start(['sh', '-c', 'exec "$0" attach "$1" -q -d 60s -o "$2" 2>&1', `${tarball}/bin/uvscope`, pid, trace]);
  const said = await h.nextOutput(attach);
  fs.writeFileSync(`${home}/go`, '');
  assert.deepEqual(await child.exited, [0, null]);
  await attach.exited;
  if (/no permission/.test(said)) return h.cannotRun(context, 'ptrace is not allowed');
  assert.match(said, /recording process/);
  assertNamesTheLine(h.view(trace));
});

test('where there is only musl, the command records with the shim for it', () => {
  const trace = newTrace();
  const printed = output([...rootOfMusl, `${tarball}/bin/uvscope`, 'record', '-q', '-o', trace, '--', crossBuild('musl/phases')]);
  const recorded = h.view(trace);
  assertPhases({ self: JSON.parse(printed), ...recorded });
  assert.deepEqual(recorded.process.unmeasured, ['sleeping stacks']);
});

'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('script');

const quiet = [h.program('loops'), 'only-socket'];
const blocked = [h.program('loops'), 'on-another-thread'];

function refuses(args, status, message, options) {
  const result = h.uvscope(args, options);
  assert.deepEqual([result.status, result.stdout], [status, '']);
  assert.match(result.stderr, message);
}

/** What the command prints when its output is a terminal. */
function onTerminal(args, env) {
  const line = [h.uvscopePath, ...args].map((word) => `'${word}'`).join(' ');
  return h.run(['script', '-qec', line, '/dev/null'], { env: { TERM: 'xterm', NO_COLOR: '', ...env } }).stdout;
}

test('each verb has help, and refuses what it does not know', () => {
  const verbs = [...h.uvscope(['--help']).stdout.matchAll(/^ {2}(\w+) /gm)].map(([, verb]) => verb);
  assert.ok(['record', 'report', 'doctor'].every((verb) => verbs.includes(verb)));
  for (const verb of verbs) {
    const help = h.uvscope([verb, '--help']);
    assert.deepEqual([help.status, help.stdout.startsWith(`Usage: uvscope ${verb}`)], [0, true]);
    refuses([verb, '--frobnicate'], 2, /--frobnicate is not a valid option/);
  }
  refuses([], 2, /Usage/);
  refuses(['recrod'], 2, /no command "recrod"/);
  refuses(['report', '--from', '5'], 2, /--from needs a time with a unit/);
  refuses(['record', '-o'], 2, /-o needs a value/);
  refuses(['record', '--detail', 'most', '--', 'true'], 2, /"full" or "default"/);
});

test('a healthy program gets a short, plain "healthy" on stderr', () => {
  const cwd = h.scratch();
  const { stdout, stderr } = h.run(h.urgent([h.uvscopePath, 'record', ...quiet]), { cwd });
  assert.match(stdout, /^\{"waited".*\n$/);
  assert.match(stderr, /^\nhealthy {2}loops \(pid \d+\).*\nTrace: uvscope-[\d-]+\n$/);
  assert.match(h.uvscope(['report', '--all'], { cwd }).stdout, /woken by {2}event 1/);
});

test('with no TRACE, report reads the newest in the folder', () => {
  const cwd = h.scratch();
  refuses(['report'], 2, /no trace in this folder.*uvscope record/, { cwd });
  h.uvscope(['record', '-q', '-o', 'z-old', ...quiet], { cwd });
  h.uvscope(['record', '-q', '-o', 'a-new', ...blocked], { cwd });
  assert.match(h.uvscope(['report'], { cwd }).stdout, /^(BAD|CRITICAL) .*\n\n1\. Loop blocked/);
  assert.equal(h.report(['z-old', 'a-new'].map((name) => path.join(cwd, name))).processes.length, 2);
});

test('colour only on a terminal, and not with NO_COLOR', () => {
  const { trace } = h.record(blocked);
  assert.ok(onTerminal(['report', trace]).includes('\x1b[1;31m'));
  assert.ok(!onTerminal(['report', trace], { NO_COLOR: '1' }).includes('\x1b'));
  assert.ok(!h.uvscope(['report', trace]).stdout.includes('\x1b'));
});

test('record passes on input and signals, and exits as the command did', async () => {
  const record = (code) => [h.uvscopePath, 'record', '-q', '--', h.node, '-e', code];
  const echo = h.run(record('process.stdin.pipe(process.stdout); process.exitCode = 7'), { input: 'hello' });
  assert.deepEqual([echo.status, echo.stdout, echo.stderr], [7, 'hello', '']);
  assert.equal(h.run(record('process.kill(process.pid, "SIGTERM")')).signal, 'SIGTERM');

  const child = h.start(record('process.on("SIGINT", () => process.exit(9)); console.log(); setTimeout(() => {}, 9000)'));
  await h.nextOutput(child);
  child.kill('SIGINT');
  assert.deepEqual(await child.exited, [9, null]);
  assert.match(onTerminal(['record', '-q', '--', h.node, '-p', 'process.stdin.isTTY + "!"']), /true!/);
});

test('a process that has no libuv leaves nothing', () => {
  const cwd = h.scratch();
  const result = h.uvscope(['record', '--', 'sh', '-c', 'ls; exit 3'], { cwd });
  assert.equal(result.status, 3);
  assert.match(result.stderr, /nothing was recorded.*doctor/);
  h.run(['sh', '-c', 'ls'], { cwd, env: { LD_PRELOAD: h.shim, UVSCOPE_DIR: 'unused' } });
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test('with the bare shim, descendants share one folder wherever they run', () => {
  for (const folder of ['made/for/us', '']) {
    const cwd = h.scratch();
    const env = { LD_PRELOAD: h.shim, UVSCOPE_DIR: folder };
    h.run(['bash', '-c', `"$0" $1; cd /; "$0" $1`, ...quiet], { cwd, env });
    assert.equal(fs.readdirSync(cwd).length, 1);
    assert.equal(h.report(cwd).processes.length, 2);
  }
});

test('a missing command gets the cause and the fix', () => {
  const cwd = h.scratch({ 'app.js': '' });
  refuses(['record'], 2, /no command to run/, { cwd });
  refuses(['record', '--', 'no-such-program'], 127, /command not found: no-such-program.*PATH/, { cwd });
  refuses(['record', '--', './app.js'], 126, /not an executable program.*node app\.js/, { cwd });
  assert.deepEqual(fs.readdirSync(cwd), ['app.js']);
});

test('an unwritable or used folder is refused before the command runs', () => {
  const used = h.scratch({ precious: 'data' });
  refuses(['record', '-o', used, ...quiet], 2, /already in use.*new or empty folder/);
  refuses(['record', '-o', path.join(used, 'precious'), ...quiet], 2, /cannot write a trace.*-o/);
  refuses(['record', '-o', '/proc/uvscope', ...quiet], 2, /cannot write a trace.*-o/);
  assert.deepEqual(fs.readdirSync(used), ['precious']);
  assert.equal(fs.readFileSync(path.join(used, 'precious'), 'utf8'), 'data');

  const bare = h.run(quiet, { env: { LD_PRELOAD: h.shim, UVSCOPE_DIR: '/proc/uvscope' } });
  assert.equal(bare.status, 0);
  assert.match(bare.stderr, /^uvscope: cannot write a trace in \/proc\/uvscope.*UVSCOPE_DIR.*\n$/);
});

test('a path that is no trace, or a newer format, is refused', () => {
  const folder = h.scratch({ notes: 'text', 'other/metadata': '/* CTF 1.8 */' });
  refuses(['report', folder], 2, /holds no uvscope trace/);
  refuses(['report', path.join(folder, 'notes')], 2, /is a file, not a trace/);
  refuses(['report', path.join(folder, 'absent')], 2, /No such file/);

  const { trace } = h.record(quiet);
  const metadata = path.join(trace, fs.readdirSync(trace)[0], 'metadata');
  fs.writeFileSync(metadata, fs.readFileSync(metadata, 'utf8').replace(/format = \d+/, 'format = 99'));
  refuses(['report', trace], 2, /format 99.*newer uvscope/);
});

test('a target that cannot take a preload is refused, as a program or as an interpreter', () => {
  const cwd = h.scratch({ wrapper: `#!${h.program('fully-static')}\n` });
  fs.chmodSync(path.join(cwd, 'wrapper'), 0o755);
  for (const target of [h.program('fully-static'), './wrapper']) {
    refuses(['record', '--', target], 2, /linked statically.*Link it dynamically/, { cwd });
  }
  assert.deepEqual(fs.readdirSync(cwd), ['wrapper']);
});

test('what could not be hooked never reads as healthy', () => {
  const stripped = path.join(h.scratch(), 'stripped');
  assert.equal(h.run(['strip', '-o', stripped, h.program('loops-static')]).status, 0);
  const { json, trace } = h.record(h.urgent([stripped, 'only-socket']));
  assert.deepEqual([json.verdict, json.findings], ['incomplete', []]);
  assert.match(h.uvscope(['report', trace]).stdout, /^INCOMPLETE.*\nUnmeasured: phases, turns, pool\./);
});

test('doctor says what can be measured, without running the program', async () => {
  const cwd = h.scratch();
  const whole = h.uvscope(['doctor', '--', h.node, '-e', 'fs.writeFileSync("ran", "")'], { cwd });
  assert.deepEqual([whole.status, fs.readdirSync(cwd)], [0, []]);
  assert.match(whole.stdout, /Node with libuv 1\.\d+[^]*yes {2}pool jobs[^]*yes {2}JavaScript frames/);

  for (const [target, gap] of [
    [h.program('phases-stripped'), /no {3}time in each phase\n.*stripped; keep its/],
    [h.program('fully-static'), /no {3}takes the preloaded shim/],
    ['true', /no {3}uses libuv/],
  ]) {
    const result = h.uvscope(['doctor', '--', target]);
    assert.equal(result.status, 1);
    assert.match(result.stdout, gap);
  }

  const { child } = await h.preload([h.program('loops'), 'hang-first']);
  assert.match(h.uvscope(['doctor', String(child.pid)]).stdout, /yes {2}uses libuv, in .*libuv\.so[^]*yes {2}is being recorded/);
  await h.kill(child);
  refuses(['doctor', String(child.pid)], 2, /no process/);
});

test('a snapshot has JavaScript frames, as doctor says without running it', () => {
  const cwd = h.scratch({
    'app.js': `require('v8').startupSnapshot.setDeserializeMainFunction(() => {
      require('fs').writeFileSync('ran', '');
      setTimeout(function guilty() { for (const end = Date.now() + 300; Date.now() < end; ); }, 20);
    });`,
  });
  const command = [h.node, '--snapshot-blob', 'app.blob'];
  assert.equal(h.run([...command, '--build-snapshot', 'app.js'], { cwd }).status, 0);
  const { status, stdout } = h.uvscope(['doctor', '--', ...command], { cwd });
  assert.deepEqual([status, fs.existsSync(path.join(cwd, 'ran'))], [0, false]);
  assert.match(stdout, /yes {2}JavaScript frames/);
  const { process, main } = h.record(command, { cwd, report: ['--own-time'] });
  assert.deepEqual([process.unmeasured, h.onlyStall(main).culprit.function], [[], 'guilty']);
});

test('an installation still works after a move to a path with a space', () => {
  const folder = h.scratch();
  assert.equal(h.run(['cmake', '--install', h.build, '--prefix', path.join(folder, 'a')]).status, 0);
  const moved = path.join(folder, 'my tools');
  fs.renameSync(path.join(folder, 'a'), moved);
  // A sanitized shim needs the tests' glue, which is not installed.
  const env = { TMPDIR: folder, ...(h.isSanitized && { LD_LIBRARY_PATH: path.dirname(h.shim) }) };
  const result = h.run([path.join(moved, 'bin/uvscope'), 'record', ...blocked], { env });
  assert.equal(result.status, 0);
  assert.match(result.stderr, /^\n(BAD|CRITICAL) /);
});

test('text from the traced program stays text', () => {
  const name = 'evil\x1b[2J\nname';
  const cwd = h.scratch({
    [`${name}.js`]: `const o = { ${JSON.stringify(name)}() { for (const end = Date.now() + 200; Date.now() < end; ); } };
      setTimeout(Object.values(o)[0], 20);`,
  });
  const { trace, main } = h.record(h.urgent([h.node, `${name}.js`]), { cwd });
  assert.equal(h.onlyStall(main).culprit.function, name);
  const { stdout } = h.uvscope(['report', trace]);
  assert.ok(stdout.includes('evil\\x1b[2J\\x0aname (evil\\x1b[2J\\x0aname.js:1)') && !stdout.includes('\x1b'));
});

test('the demo shows a blocked loop and a starved pool', () => {
  const { findings } = h.record(h.urgent([h.node, path.join(h.root, 'examples/server.js')]), {
    report: ['--own-time'],
  });
  assert.ok(findings.some(({ kind, culprit }) => kind === 'blocking' && culprit?.function === 'parseBody'));
  assert.ok(findings.some(({ kind, culprit }) => kind === 'pool-starvation' && culprit?.function === 'login'));
});

// A signal for `record` or `check` reaches the command once, and their status survives their output.
//
// Real-time signals queue, so that a second copy cannot hide by merging with the first.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { signals } = require('node:os').constants;
const path = require('node:path');
const readline = require('node:readline');
const { after, test } = require('node:test');
const h = require('../support/harness');
const { eventually } = require('../support/live');

h.needs('pgrep', 'prlimit', 'script', 'setpriv');

const REAL_TIME = Array.from({ length: 24 }, (_, i) => 40 + i);
const FOR_NODE = [signals.SIGHUP, signals.SIGINT, signals.SIGTERM, signals.SIGUSR1, signals.SIGUSR2];
const LAST = signals.SIGALRM;
const counter = h.program('signal_counter');
const newTrace = () => path.join(h.scratch(), 'trace');
const record = (uvscope = [h.uvscopePath]) => [...uvscope, 'record', '-o', newTrace(), '--'];
const quoted = (words) => words.map((word) => `'${word}'`).join(' ');

const childrenOf = (pid) => fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g)?.map(Number) ?? [];
const treeOf = (pid) => [pid, ...childrenOf(pid).flatMap(treeOf)];
const statusOf = (pid, field) => new RegExp(`^${field}:\\s*(\\S+)`, 'm').exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1];
const witnessesOf = (pid) => treeOf(pid).filter((each) => statusOf(each, 'Name') === 'signal-witness');
const send = (pids, number) => pids.forEach((pid) => process.kill(pid, number));

/** The npm package's launcher, in front of this build. */
function npmLauncher() {
  const platform = `platforms/${process.platform}-${process.arch}`;
  const home = h.scratch({
    'uvscope.js': fs.readFileSync(path.join(h.root, 'packaging/npm/uvscope.js')),
    [`${platform}/libexec/uvscope/oldest-glibc`]: '2.0',
  });
  fs.symlinkSync(path.dirname(h.uvscopePath), path.join(home, platform, 'bin'));
  return [process.execPath, path.join(home, 'uvscope.js')];
}

// The counter ends with its input, also after a failed test.
const launched = [];
after(() => launched.forEach((child) => (child.stdin.destroy(), child.kill('SIGKILL'))));

/** Starts a command that runs the counter, in a session of its own. */
async function launch(command, options) {
  const child = h.start(command, { detached: true, stdio: ['pipe', 'pipe', 'ignore'], ...options });
  launched.push(child);
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function order(text) {
    child.stdin.write(`${text}\n`);
    for (;;) {
      const json = /\{"pid.*\}/.exec((await lines.next()).value ?? assert.fail('the command ended'));
      if (json) return JSON.parse(json[0]);
    }
  }
  const { pid, parent } = await order('count');
  const run = { child, order, top: child.pid, command: pid, uvscope: parent };
  const reaches = (numbers, least) =>
    eventually(async () => {
      const { counts } = await order('count');
      assert.ok(numbers.every((number) => counts[number] >= least), `too few: ${counts}`);
      return counts;
    }, 5000);
  /** Signals are passed on in order, so once a later one is there, any second copy is too. */
  run.assertCounts = async (numbers, expected, top = child.pid) => {
    const before = await reaches(numbers, expected);
    send([top], LAST);
    const counts = await reaches([LAST], before[LAST] + 1);
    assert.deepEqual(numbers.map((number) => counts[number]), numbers.map(() => expected));
  };
  run.end = async () => {
    child.stdin.end('exit 7\n');
    return (await child.exited)[0];
  };
  return run;
}

/** Each gets a signal's number, and sends it once. */
const SENDERS = {
  'the first process': (run, number) => send([run.top], number),
  'the command': (run, number) => send([run.command], number),
  'the group': (run, number) => send([-run.top], number),
  'the first process and then the group, as timeout does': (run, number) => send([run.top, -run.top], number),
  'each process, as systemd does': (run, number) => send(treeOf(run.top), number),
  'each process, children first': (run, number) => send(treeOf(run.top).reverse(), number),
  'its own group, by the command': (run, number) => run.order(`kill-group ${number}`),
  'its parent, by the command': (run, number) => run.order(`kill-parent ${number}`),
};

const SETUPS = {
  record: { prefix: record, status: 7 },
  check: { prefix: () => [h.uvscopePath, 'check', '--max-stall', '1s', '-o', newTrace(), '--'], status: 2 },
  'record, after setsid': { prefix: record, status: 7, leave: 'setsid' },
  'record, after setpgid': { prefix: record, status: 7, leave: 'setpgid' },
  npm: { prefix: () => record(npmLauncher()), status: 7, numbers: FOR_NODE },
  'npm, after setsid': { prefix: () => record(npmLauncher()), status: 7, numbers: FOR_NODE, leave: 'setsid' },
};

for (const [name, { prefix, status, leave, numbers = REAL_TIME }] of Object.entries(SETUPS)) {
  test(`${name}: a signal arrives once`, { concurrency: 4 }, (context) =>
    Promise.all(Object.entries(SENDERS).map(([target, sender]) =>
      context.test(`sent to ${target}`, async () => {
        const run = await launch([...prefix(), counter]);
        if (leave) await run.order(leave);
        if (leave) await eventually(() => assert.equal(witnessesOf(run.top).length, 2), 3000);
        for (const number of numbers) await sender(run, number);
        await run.assertCounts(numbers, 1);
        assert.equal(await run.end(), status);
      }))));
}

test('signals in a row all arrive', async () => {
  const run = await launch([...record(), counter]);
  for (let round = 0; round < 50; round++) {
    send([run.top], 40);
    send([-run.top], 41);
    send(treeOf(run.top), 42);
  }
  await run.assertCounts([40, 41, 42], 50);
  // Ordinary ones merge while they are pending, so each is sent once the last has been taken.
  for (let round = 0; round < 2; round++) {
    send([run.top], signals.SIGTERM);
    await eventually(() => assert.match(statusOf(run.top, 'ShdPnd'), /^0+$/));
  }
  await run.assertCounts([signals.SIGTERM], 2);
  await run.end();
});

test('a signal to the processes that match a name arrives once', async () => {
  const run = await launch([...record(), counter, 'app.js']);
  const matching = (...pattern) => h.run(['pgrep', '-s', String(run.top), ...pattern]).stdout.match(/\d+/g).map(Number);
  send(matching('uvscope'), 40);
  send(matching('-f', 'uvscope record'), 41);
  send(matching('-f', 'app.js'), 42);
  send(matching('signal_counter'), 43);
  await run.assertCounts([40, 41, 42, 43], 1);
  await run.end();
});

const onTerminal = (line) => ['env', 'SHELL=/bin/sh', 'script', '-qec', line, '/dev/null'];

test('Ctrl-C and Ctrl-\\ arrive once, and so does a kill in the foreground', async () => {
  for (const [prefix, leave] of [[record()], [record(), 'setsid'], [record(npmLauncher())]]) {
    const run = await launch(onTerminal(`stty noflsh; exec ${quoted([...prefix, counter])}`));
    const [top] = childrenOf(run.top);
    if (leave) await run.order(leave);
    run.child.stdin.write('\x03\x1c');
    await run.assertCounts([signals.SIGINT, signals.SIGQUIT], 1, top);
    send([top], signals.SIGINT);
    await run.assertCounts([signals.SIGINT], 2, top);
    assert.equal(await run.end(), 7);
  }
});

test('Ctrl-Z stops the job, and fg continues it once', async () => {
  const go = path.join(h.scratch(), 'go');
  const job = `set -m; ${quoted([...record(), counter])}; until [ -e ${go} ]; do sleep 0.02; done; fg`;
  const run = await launch(onTerminal(job));
  run.child.stdin.write('\x1a');
  await eventually(() => assert.deepEqual([run.uvscope, run.command].map((pid) => statusOf(pid, 'State')), ['T', 'T']));
  fs.writeFileSync(go, '');
  await run.assertCounts([signals.SIGCONT], 1, run.uvscope);
  assert.equal(await run.end(), 7);
});

const hasEnded = (pid) => !fs.existsSync(`/proc/${pid}`) || statusOf(pid, 'State') === 'Z';

test('the witness holds nothing of ours, and dies with a killed uvscope', async () => {
  const run = await launch([...record(), counter], { stdio: ['pipe', 'pipe', 'pipe', 'pipe'] });
  const opened = (pid) => fs.readdirSync(`/proc/${pid}/fd`).map((fd) => fs.readlinkSync(`/proc/${pid}/fd/${fd}`));
  const [witness] = witnessesOf(run.top);
  assert.ok(opened(run.command).length >= 4);
  assert.deepEqual(opened(witness).filter((file) => opened(run.command).includes(file)), []);
  await h.kill(run.child);
  await eventually(() => assert.ok(hasEnded(witness)));
  run.child.stdin.end();
});

test('without its witness, uvscope still passes signals on, and leaves Ctrl-C to the terminal', async () => {
  const run = await launch(onTerminal(`stty noflsh; exec ${quoted([...record(), counter])}`));
  const [witness] = witnessesOf(run.uvscope);
  send([witness], 'SIGKILL');
  await eventually(() => assert.ok(!fs.existsSync(`/proc/${witness}`)));
  send([run.uvscope], 40);
  run.child.stdin.write('\x03');
  await run.assertCounts([40, signals.SIGINT], 1, run.uvscope);
  assert.equal(await run.end(), 7);
});

test('the last free process goes to the command', h.unlessSanitized('its leak check needs a thread'), async () => {
  // The limit does not bind root, and counts all of a user's processes outside a namespace.
  const alone = process.getuid() === 0
    ? ['setpriv', `--reuid=${2_000_000 + process.pid}`]
    : ['unshare', '--user', '--map-current-user'];
  const home = h.scratch();
  h.run(['cmake', '--install', h.build, '--prefix', home]);
  fs.copyFileSync(counter, `${home}/counter`);
  fs.chmodSync(path.dirname(home), 0o711);
  fs.chmodSync(home, 0o777);
  const run = await launch([...alone, 'prlimit', '--nproc=2', `${home}/bin/uvscope`, 'record', '--', './counter'], { cwd: home });
  assert.deepEqual(treeOf(run.top), [run.top, run.command]);
  send([run.top], 40);
  await run.assertCounts([40], 1);
  assert.equal(await run.end(), 7);
});

test('the command starts with the dispositions, mask and descriptors that uvscope got', () => {
  const show = ['grep', '-E', '^Sig(Blk|Ign)', '/proc/self/status'];
  for (const given of [['env'], ['env', '--ignore-signal=PIPE,CHLD,HUP,XFSZ', '--block-signal=TERM,TTOU']]) {
    assert.equal(h.run([...given, ...record(), ...show]).stdout, h.run([...given, ...show]).stdout);
  }
  const closed = (prefix) => h.run(['sh', '-c', '"$@" ls /proc/self/fd <&- 2>&-', 'sh', ...prefix]).stdout;
  assert.equal(closed(record()), closed([]));
});

const exits7 = [h.node, '-e', 'process.exitCode = 7'];
const stalls = [h.node, '-e', 'setTimeout(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60), 5)'];

/** Each runs "$@" with output that cannot be written. */
const BROKEN_OUTPUTS = {
  'a pipe with no reader': 'mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; exec "$@" >&4 2>&4',
  'closed streams': 'exec "$@" >&- 2>&-',
  'a full disk': 'exec "$@" >/dev/full 2>&1',
  'a file at its size limit': 'truncate -s 64M log; exec prlimit --fsize=67108864 "$@" >>log 2>&1',
};

for (const [name, line] of Object.entries(BROKEN_OUTPUTS)) {
  test(`the status survives ${name}`, () => {
    const status = (command) => h.run(['sh', '-c', line, 'sh', ...command], { cwd: h.scratch() }).status;
    const check = (limit) => [h.uvscopePath, 'check', '--max-stall', limit, '-o', newTrace(), '--', ...stalls];
    assert.equal(status([...record(), ...exits7]), 7);
    assert.equal(status(check('1m')), 0);
    assert.equal(status(check('10ms')), 1);
  });
}

test('a verb that only prints still ends quietly when its reader does', () => {
  const { trace } = h.record([h.node, '-e', '0']);
  const line = BROKEN_OUTPUTS['a pipe with no reader'].replace(' 2>&4', '');
  const result = h.run(['sh', '-c', line, 'sh', h.uvscopePath, 'report', trace], { cwd: h.scratch() });
  assert.deepEqual([result.signal, result.stderr], ['SIGPIPE', '']);
});

test('a background job is not stopped by its report', () => {
  const { stdout } = h.run(onTerminal(`set -m; stty tostop; ${quoted([...record(), ...exits7])} </dev/null & wait $!; echo "status $?"`));
  assert.match(stdout, /Trace: [^]*status 7/);
});

test('a signal ends a report that is stuck, with the status of the command', async () => {
  const fill = 'mkfifo pipe; exec 3<>pipe; dd if=/dev/zero of=pipe oflag=nonblock 2>/dev/null; exec "$@" 2>pipe';
  const child = h.start(['sh', '-c', fill, 'sh', ...record(), h.node, '-p', 'process.exitCode = 7'], { cwd: h.scratch() });
  await h.nextOutput(child);
  await eventually(() => assert.deepEqual(childrenOf(child.pid), []));
  await eventually(() => assert.ok(!child.kill('SIGTERM')));
  assert.deepEqual(await child.exited, [7, null]);
});

// `uvscope top` in a real terminal, and `report` on a trace that is still being written.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { eventually, fifo, NASTY, subject } = require('../support/live');
const { preloading } = require('./attach-support');

h.needs('tmux');

// Notes the terminal's settings around top, and goes on after a Ctrl-C.
const SESSION = `trap : INT; echo shell-was-here; stty -g >before
  sh -c 'echo $$ >pid; exec "$@"' sh "$@"; status=$?; stty -g >after; echo "status $status"; read -r line`;

/** Runs top in a tmux of its own, at 80x24. */
function terminal(t, operand, env = {}) {
  const folder = h.scratch({ 'session.sh': SESSION });
  function tmux(...args) {
    const result = h.run(['tmux', '-u', '-f', '/dev/null', '-S', 'socket', ...args], {
      cwd: folder,
      env: { LC_ALL: 'C.UTF-8', TMUX: '', ...env },
    });
    assert.equal(result.status, 0, result.stderr);
    return result.stdout;
  }
  tmux('new-session', '-d', '-x', '80', '-y', '24', 'sh', 'session.sh', h.uvscopePath, 'top', String(operand));
  const read = (name) => fs.readFileSync(path.join(folder, name), 'utf8');
  const shows = (...patterns) =>
    eventually(() => {
      const screen = tmux('capture-pane', '-p');
      for (const pattern of patterns) assert.match(screen, pattern);
      return screen;
    });
  // Not by hanging up: that sends a SIGCONT, on which LeakSanitizer can wait for ever.
  t.after(async () => {
    tmux('resize-window', '-x', '80', '-y', '24');
    tmux('send-keys', 'q');
    await shows(/^(\^C)?status 0$/m).finally(() => tmux('kill-server'));
  });
  const modes = () => tmux('display', '-p', '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}').trim();
  return { tmux, read, shows, modes };
}

test('it shows loops, the pool, past stalls and one in progress, and follows a resize', async (t) => {
  const trace = h.scratch();
  const { tmux, shows } = terminal(t, trace);
  await shows(/Waiting for a trace/);
  const app = await subject({ trace });
  await shows(RegExp(`^node live.js \\(pid ${app.pid}\\)\n  main +<?[\\d.]+% `, 'm'));

  const timed = await app.ask('block', 400);
  const [, length] = /(\d+) ms poll +sync-wait +holdLoop \(live.js:\d+\)/.exec(await shows(/^\d\d:.*holdLoop/m));
  h.covers(Number(length), timed);
  await app.ask('workers', 1, 100);
  await app.ask('clog', fifo(), 6);
  await shows(/^ {2}main .* poll \d\d+%/m, /^ {2}worker \d+ .*ended; timers/m, /pool of 4 .* depth 2, peak [2-6]/);

  const title = tmux('display', '-p', '#{pane_title}');
  await app.ask('blockAs', NASTY, `/srv/${'漢'.repeat(40)}/the-end.js`, 100);
  const narrow = await shows(/<b>"a';\\\\x0a\\x1b\[31m\\x1b\]0;x\\x07é漢\n\d\d:/);
  assert.doesNotMatch(narrow, /the-end/);
  tmux('resize-window', '-x', '200', '-y', '30');
  await shows(/x07é漢 \(\/srv\/漢{40}\/the-end.js:1\)/);
  assert.equal(tmux('display', '-p', '#{pane_title}'), title);

  tmux('resize-window', '-x', '80', '-y', '8');
  await shows(/lines 1 to 2 of 4/, /x07é/);
  tmux('send-keys', 'Down', 'Down', 'Down');
  await shows(/pool of 4.*\n.*lines 3 to 4 of 4/);
  tmux('resize-window', '-x', '2', '-y', '2');
  await shows(/^uv\nLA\n$/);
  tmux('resize-window', '-x', '80', '-y', '24');

  app.ask('hang', fifo()).catch(() => {});
  await shows(RegExp(`^NOW +${app.pid} .* poll +sync-wait +waitForRelease \\(live.js:\\d+\\)`, 'm'));
  await h.kill(app.child);
  await shows(/0 processes running/, /^killed or stopped .* ago: node live.js/m, /^cut off .*waitForRelease/m);
});

test('it restores the terminal after q, Ctrl-C and SIGTERM', async (t) => {
  const app = await subject();
  for (const leave of [
    ({ tmux }) => tmux('send-keys', 'q'),
    ({ tmux }) => tmux('send-keys', 'C-c'),
    ({ read }) => process.kill(Number(read('pid')), 'SIGTERM'),
  ]) {
    const session = terminal(t, app.trace);
    await session.shows(/1 process running/);
    assert.equal(session.modes(), '1 0 1');
    leave(session);
    assert.equal((await session.shows(/status/)).trim().replace('^C', ''), 'shell-was-here\nstatus 0');
    assert.equal(session.modes(), '0 1 0');
    assert.equal(session.read('after'), session.read('before'));
  }
  await app.end();
});

test('off a terminal it prints one frame, and it refuses what is no trace', () => {
  const { trace, main } = h.record([h.node, h.script('loops.js'), 'timer']);
  const { stdout } = h.uvscope(['top', trace]);
  assert.match(stdout, /^ended .* ago: node /m);
  assert.ok(stdout.includes(` ${Math.round(h.onlyStall(main).duration_ms)} ms timers `), stdout);
  for (const args of [[], [h.scratch()], [path.join(trace, 'missing')]]) {
    assert.equal(h.uvscope(['top', ...args]).status, 2);
  }
});

test('report works on a trace that is still being written', async () => {
  const app = await subject({ env: { UVSCOPE_DETAIL: 'full' } });
  await eventually(() => h.view(app.trace));
  const turning = app.ask('turns', 100_000);
  for (let turns = 0, round = 0; round < 10; round++) {
    const { json, main } = h.view(app.trace);
    assert.deepEqual(json.damage, []);
    assert.ok((main?.turns ?? 0) >= turns);
    turns = main?.turns ?? 0;
  }
  await turning;
  const release = fifo();
  const hang = app.ask('hang', release);
  const stall = () => h.view(app.trace).main.stalls.find(({ culprit }) => culprit?.function === 'waitForRelease');
  await eventually(() => assert.ok(stall().duration_ms > 500));
  assert.equal(stall().finished, false);
  await fs.promises.writeFile(release, '');
  const timed = await hang;
  await eventually(() => assert.equal(stall().finished, true));
  h.covers(stall().duration_ms, timed);
  await app.end();
});

test('given the pid of a process that records, it follows that trace', async (t) => {
  const app = await subject();
  await app.ask('block', 150);
  await terminal(t, app.pid).shows(RegExp(`pid ${app.pid}`), /^\d\d:.*holdLoop/m);
  await app.end();
});

test('given any other pid, it attaches, and leaves no folder behind', async (t) => {
  const app = await subject({ isTraced: false, env: preloading() });
  const temporary = h.scratch();
  const { tmux, shows } = terminal(t, app.pid, { TMPDIR: temporary });
  await shows(RegExp(`pid ${app.pid}`));
  await app.ask('block', 150);
  await shows(/^\d\d:.*holdLoop/m);
  assert.equal(fs.readdirSync(temporary).length, 1);
  tmux('send-keys', 'q');
  await shows(/status 0/);
  assert.equal(await app.ask('stat', 3), 3);
  await app.end();

  const ended = h.uvscope(['top', String(app.pid)], { env: { TMPDIR: temporary } });
  assert.deepEqual([ended.status, fs.readdirSync(temporary)], [2, []]);
});

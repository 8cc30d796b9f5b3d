// `uvscope watch`, against what real programs timed and the report on the same trace.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const readline = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const { after, describe, test } = require('node:test');
const h = require('../support/harness');
const { eventually, fifo, NASTY, subject } = require('../support/live');

/** `read` starts to take its lines. `stop` ends it, and resolves with all of them. */
function watch(...args) {
  const child = h.start(h.urgent([h.uvscopePath, 'watch', ...args]));
  const lines = [];
  let closed;
  function read() {
    const reader = readline.createInterface({ input: child.stdout });
    reader.on('line', (line) => lines.push({ ...JSON.parse(line), arrived: Date.now() }));
    closed = new Promise((resolve) => reader.on('close', resolve));
    return self;
  }
  async function ended() {
    assert.deepEqual(await child.exited, [0, null]);
    await closed;
    return lines;
  }
  const next = (check) => eventually(() => lines.find(check) ?? assert.fail(JSON.stringify(lines, (k, v) => (k === 'stack' ? 0 : v))));
  const self = { child, read, next, ended, stop: () => child.kill('SIGTERM') && ended() };
  return self;
}

const by = (name) => (line) => line.culprit?.function === name;
const of = (event) => (line) => line.event === event;
const block = (app, name, ms = 120) => app.ask('blockAs', name, '/srv/app.js', ms);

describe('watch', { concurrency: 3 }, () => {
  after(h.killAll); // or a failure would leave this file waiting

  test('each stall is one line, soon after its end, with the keys of the report', async () => {
    const app = await subject({ env: { UVSCOPE_SERVICE: 'checkout' } });
    await block(app, 'old');
    await eventually(() => assert.ok(h.view(app.trace).main.stalls.some((stall) => by('old')(stall) && stall.finished)));
    await sleep(700);
    const [log, whole] = [watch(app.trace).read(), watch(app.trace, '--from', '0s').read()];
    await whole.next(by('old'));
    await eventually(async () => (await block(app, 'ready')) && Promise.race([log.next(by('ready')), sleep(900).then(assert.fail)]));
    const delays = [];
    for (const name of ['one', 'two', NASTY]) {
      const timed = await block(app, name);
      const end = Date.now();
      const line = await log.next(by(name));
      h.covers(line.duration_ms, timed);
      delays.push(line.arrived - end);
    }
    assert.ok(Math.min(...delays) < 1000, `${delays}`);
    await app.end();
    const lines = await log.stop();
    await whole.stop();
    assert.deepEqual(lines.filter(by('old')), []);
    const [line, ...repeats] = lines.filter(by('two'));
    assert.deepEqual([line.event, line.service, line.pid, repeats], ['stall', 'checkout', app.pid, []]);
    const stall = h.view(app.trace).main.stalls.find(by('two'));
    for (const key of Object.keys(stall)) assert.deepEqual(line[key], key === 'start_ms' ? undefined : stall[key], key);
  });

  test('a hang and a stuck pool are told once while they last, and it ends with its process', async () => {
    const app = await subject();
    const log = watch(String(app.pid), '--from', '0s').read();
    await app.ask('clog', fifo(), 6);
    const release = fifo();
    const hang = app.ask('hang', release);
    assert.equal((await log.next(by('waitForRelease'))).finished, false);
    assert.match((await log.next(of('pool-stuck'))).summary, /4 of 4 workers .* fs.open, with 2 jobs queued/);
    await sleep(600);
    await fs.promises.writeFile(release, '');
    h.covers((await log.next((line) => by('waitForRelease')(line) && line.finished)).duration_ms, await hang);
    await h.kill(app.child);
    const lines = await log.ended();
    assert.deepEqual(lines.filter(by('waitForRelease')).map(({ finished }) => finished), [false, true]);
    assert.equal(lines.filter(of('pool-stuck')).length, 1);
  });

  test('a hang that ends in a kill is told again, with its length', async () => {
    const app = await subject();
    const log = watch(String(app.pid), '--from', '0s').read();
    app.child.stdin.write(`${JSON.stringify(['hang', fifo()])}\n`);
    const first = await log.next(by('waitForRelease'));
    // A report reads the period in progress too, and watch only whole ones.
    await eventually(() => assert.ok(h.view(app.trace).main.stalls.find(by('waitForRelease')).duration_ms > first.duration_ms + 1500));
    await h.kill(app.child);
    const last = (await log.ended()).findLast(by('waitForRelease'));
    assert.ok(!last.finished && last.duration_ms > first.duration_ms, `${last.duration_ms}`);
  });

  test('a starved pool, a spin and a full heap are told as they end', async () => {
    const app = await subject({ env: { NODE_OPTIONS: '--max-old-space-size=50' }, wrap: ['prlimit', '--core=0'] });
    const log = watch(app.trace, '--from', '0s').read();
    const gate = fifo();
    await app.ask('clog', gate, 6);
    await sleep(400);
    const writer = fs.openSync(gate, 'r+');
    assert.match((await log.next(of('pool-starvation'))).summary, /fs.open/);
    fs.closeSync(writer);
    await eventually(async () => {
      await app.ask('spin', 2000);
      await Promise.race([log.next(of('spin')), sleep(3000).then(assert.fail)]);
    });
    app.child.stdin.write('["keep", 500]\n');
    await log.next(of('out-of-memory'));
    await sleep(400);
    assert.equal((await log.stop()).filter(of('out-of-memory')).length, 1);
  });

  test('across rotation, a reader that sleeps misses nothing, and one that is gone ends only watch', async () => {
    const app = await subject({ env: { UVSCOPE_MAX_SIZE: '2MB' } });
    const [slow, gone] = [watch(app.trace, '--from', '0s'), watch(app.trace, '--from', '0s')];
    gone.child.stdout.destroy();
    let count = 0;
    for (; count < 15 || !h.view(app.trace).process.detail_since_ms; count++) {
      assert.ok(count < 200, 'the trace never reached its cap');
      await app.ask('blockDeep', 200);
      await sleep(150);
    }
    await app.end();
    assert.deepEqual(await gone.child.exited, [0, null]);
    const { main } = h.view(app.trace);
    const expected = main.stall_count - main.stalls.filter(({ counted }) => !counted).length;
    const lines = await slow.read().stop();
    const stalls = lines.filter(of('stall'));
    assert.deepEqual(lines.filter(of('folded-stalls')), []);
    assert.equal(new Set(stalls.map(({ time }) => time)).size, stalls.length);
    assert.ok(stalls.length >= count && stalls.length <= expected, `${count}, ${stalls.length}, ${expected}`);
  });

  test('a sum of stalls is dated by its start, and one that --from cuts gives only a bound', async () => {
    const app = await subject({ env: { UVSCOPE_MAX_SIZE: '2MB' } });
    // The longest stall stays whole, so the first file must hold several.
    for (let i = 0; i < 3; i++) await app.ask('block', 60);
    for (let count = 0; !h.view(app.trace).process.detail_since_ms; count++) {
      assert.ok(count < 200, 'the trace never reached its cap');
      await app.ask('blockDeep', 200);
    }
    await app.end();
    async function sumFrom(from) {
      const log = watch(app.trace, '--from', from).read();
      return log.next(of('folded-stalls')).finally(log.stop);
    }
    const whole = await sumFrom('0s');
    assert.equal(whole.time, h.view(app.trace).process.started);
    assert.ok(whole.stalls > 0 && Date.parse(whole.until) - Date.parse(whole.time) >= whole.duration_ms);
    const from = new Date(Date.parse(whole.until) - 50).toISOString();
    const cut = await sumFrom(from);
    assert.deepEqual([cut.time, cut.until, cut.stalls, cut.duration_ms, cut.stalls_at_most], [from, whole.until, null, null, whole.stalls]);
  });

  test('it says what is wrong with its arguments', () => {
    for (const [args, message] of [
      [[], /needs one trace folder or process id/],
      [[`${h.scratch()}/missing`], /cannot read the trace/],
      [[h.scratch(), '--from', 'noon'], /--from needs/],
    ]) {
      const { status, stderr } = h.uvscope(['watch', ...args]);
      assert.match(stderr, message);
      assert.equal(status, 2);
    }
  });
});

// Time by the clock and service names, in real programs. A library gives each a clock of its own.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { before, describe, test } = require('node:test');
const h = require('../support/harness');
const { eventually, subject } = require('../support/live');

const BERLIN = { TZ: 'CET-1CEST,M3.5.0,M10.5.0/3' };
const HOUR = 3_600_000;
const iso = (time) => new Date(time).toISOString();
const inBerlin = (args) => h.uvscope(args, { env: BERLIN });

/** Starts a program whose clock reads `start`. `stall` resolves with the times between which it began. */
async function startAt(start, options = {}) {
  const link = path.join(h.scratch(), 'ahead');
  let ahead = 0;
  function step(ms) {
    ahead += 1000 * Math.round(ms / 1000);
    fs.symlinkSync(String(ahead / 1000), `${link}.new`);
    fs.renameSync(`${link}.new`, link);
  }
  step(Date.parse(start) - Date.now());
  const app = await subject({ ...options, libraries: [h.program('libset_clock.so')], env: { CLOCK_AHEAD: link, ...options.env } });
  const now = () => Date.now() + ahead;
  async function stall(name) {
    const earliest = now();
    const length = await app.ask('blockAs', name, '/srv/app.js', 150);
    const latest = now() - length;
    await sleep(20);
    return { name, earliest, latest, end: now() };
  }
  return { ...app, step, stall };
}

const planted = (json) =>
  json.processes
    .flatMap(({ loops }) => loops.flatMap((loop) => loop.stalls))
    .filter((stall) => stall.culprit?.file === '/srv/app.js');
const namesIn = (json) => planted(json).map((stall) => stall.culprit.function).sort();

function namesFrom(...args) {
  const result = inBerlin(['report', '--json', ...args]);
  assert.equal(result.status, 0, result.stderr);
  return namesIn(JSON.parse(result.stdout));
}

function assertDated(json, { name, earliest, latest }) {
  const { time } = planted(json).find((stall) => stall.culprit.function === name);
  assert.match(time, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  assert.ok(Date.parse(time) >= earliest - 5 && Date.parse(time) <= latest + 5, `${name} at ${time}, not ${iso(earliest)}`);
}

function refuses(args, message) {
  const result = inBerlin(args);
  assert.match(result.stderr, message);
  assert.equal(result.status, 2);
}

async function runAt(start, name, options) {
  const app = await startAt(start, options);
  const stall = await app.stall(name);
  await app.end();
  return stall;
}

describe('across restarts and hosts', () => {
  const [one, two] = [h.scratch(), h.scratch()];
  let stalls;
  before(async () => {
    stalls = await Promise.all([
      runAt('2026-01-15T13:00:10Z', 'early', { trace: one }),
      runAt('2026-01-15T13:32:10Z', 'incident', { trace: one, env: { UVSCOPE_SERVICE: 'checkout' } }),
      runAt('2026-01-15T13:33:10Z', 'elsewhere', { trace: two }),
      runAt('2026-01-15T14:10:10Z', 'late', { trace: two }),
    ]);
  });

  test('the JSON dates each stall, process and finding', () => {
    const json = h.report([one, two]);
    for (const stall of stalls) assertDated(json, stall);
    assert.deepEqual(json.processes.map(({ started }) => started.slice(11, 16)), ['13:00', '13:32', '13:33', '14:10']);
    assert.deepEqual([json.from, json.to], [json.processes[0].started, json.processes[3].ended]);
    const finding = json.findings.find(({ culprit }) => culprit?.function === 'late');
    assert.equal(finding.time, planted(json).at(-1).time);
  });

  test('a window is the same for every process, however it is written', () => {
    for (const [from, to] of [
      ['14:32', '14:40'],
      ['13:32Z', '2026-01-15T13:40:00.000Z'],
      ['2026-01-15 14:32:00 CET', '14:40'],
      ['2026-01-15T08:32-05:00', '2026-01-15T19:10+0530'],
    ]) {
      assert.deepEqual(namesFrom(one, two, '--from', from, '--to', to), ['elsewhere', 'incident'], from);
    }
    assert.deepEqual(namesFrom(one, two, '--from', '9:00', '--to', '14:30'), ['early']);
    assert.deepEqual(namesFrom(one, two, '--from', '2026-01-15'), ['early', 'elsewhere', 'incident', 'late']);
    assert.deepEqual(namesFrom(one, two, '--last', '15m'), ['late']);
    assert.equal(namesFrom(one, two, '--last', '1d').length, 4);
    assert.deepEqual(namesFrom(one, two, '--last', '15m', '--to', '14:40'), ['elsewhere', 'incident']);
    assert.deepEqual(namesFrom(one, two, '--from', '10m'), ['incident', 'late'], 'since each trace began');
    assert.deepEqual(namesFrom(one, '--from', iso(stalls[1].end)), []);
    const json = h.report([one, two], '--from', '13:32Z', '--to', '13:40Z');
    assert.equal(json.processes.length, 2);
    const to = iso(stalls[1].latest);
    assert.equal(h.report(one, '--to', to).to, to);
    h.near(json.duration_ms, Date.parse(json.to) - Date.parse(json.from), 3);
  });

  test('people get local time and its zone', () => {
    const { stdout } = inBerlin(['report', one, '--from', '14:30']);
    assert.match(stdout, /^\w+ {2}checkout \(pid \d+\).* 2026-01-15 14:32:\d\d to 14:32:\d\d CET\n/);
    assert.match(stdout, /\n {5}at 14:32:\d\d\.\d{3}\n/);
    assert.match(stdout, / ms at 14:32:\d\d\.\d{3} .* incident /);
    assert.match(inBerlin(['top', '--once', one]).stdout, /:\d\d CES?T .*\n14:32:\d\d .* incident /s);
    const exported = inBerlin(['export', one, '--from', '14:30', '-f', 'perfetto', '-o', '-']).stdout;
    const slice = JSON.parse(exported).traceEvents.find(({ name }) => name.startsWith('stall: incident'));
    assert.equal(slice.args.time, planted(h.report(one))[1].time);
  });

  test('a zone that is not known is not silently UTC', () => {
    const complaint = (TZ) => h.uvscope(['report', one], { env: { TZ } }).stderr;
    assert.match(complaint('Europe/Berln'), /TZ=Europe\/Berln is no zone/);
    assert.deepEqual(['', 'UTC', 'UTC0', BERLIN.TZ].map(complaint), ['', '', '', '']);
  });

  test('the gate takes the same windows', () => {
    const limit = ['check', one, '--wall', '--max-stall', '100ms'];
    const { status, stdout } = inBerlin([...limit, '--from', '14:30', '--process', 'checkout']);
    assert.equal(status, 1);
    assert.match(stdout, /2026-01-15 14:32:\d\d CET/);
    assert.doesNotMatch(stdout, /early/);
    refuses([...limit, '--from', '14:10', '--to', '14:20'], /nothing was recorded/);
  });

  test('--baseline says what changed since another window, trace or saved report', () => {
    const saved = path.join(h.scratch(), 'before.json');
    fs.writeFileSync(saved, inBerlin(['report', '--json', one, '--to', '14:30']).stdout);
    for (const baseline of ['14:00..14:30', '..14:30', one, saved]) {
      const { stdout } = inBerlin(['report', one, '--from', '14:30', '--baseline', baseline]);
      assert.match(stdout, /\nChanges since the baseline \(.*2026-01-15 14:00:\d\d to 14:00:\d\d CET\)/, baseline);
      assert.match(stdout, /\n +0 ms +\S+ m?s +up .* incident \(app.js:1\)\n/);
      assert.match(stdout, /\n +\S+ m?s +0 ms +down .* early \(app.js:1\)\n/);
    }
    const { stdout } = inBerlin(['report', one, '--from', '14:30', '--baseline', '14:31..']);
    assert.doesNotMatch(stdout.split('Changes since')[1], / (up|down) /);
    assert.match(inBerlin(['report', one, '--from', '14:30', '--baseline', two]).stdout, /down .* late /);
    refuses(['report', one, '--baseline', 'x..y'], /FROM..TO/);
  });

  test('a rate is by the minute of the clock, however many processes ran in it', () => {
    const json = h.report(one);
    const rateWith = (processes) => {
      const saved = path.join(h.scratch(), 'before.json');
      fs.writeFileSync(saved, JSON.stringify({ ...json, processes }));
      return /\n +(\S+ m?s) .* early \(app.js:1\)\n/.exec(inBerlin(['report', one, '--baseline', saved]).stdout.split('Changes since')[1])[1];
    };
    const alone = rateWith(json.processes);
    assert.equal(rateWith([...json.processes, ...json.processes]), alone);
    assert.notEqual(rateWith(json.processes.slice(0, 1)), alone);
  });

  test('a window that means nothing is refused, with what would do', () => {
    refuses(['report', one, '--from', '14:10', '--to', '14:20'], /nothing was recorded from 2026-01-15 14:10:00 to 14:20:00 CET.*runs from 2026-01-15 14:00:/);
    refuses(['report', one, '--from', '14:30', '--to', '14:10'], /--to must be later/);
    refuses(['report', one, '--from', '14:30', '--last', '5m'], /--last .* no other --from/);
    refuses(['report', one, '--from', '14:30 PST'], /not in the local zone/);
    refuses(['report', one, '--from', '2026-03-29T02:30'], /never came/);
    refuses(['report', one, '--from', '2026-10-25T02:30'], /could mean 2026-10-25T02:30:00\+02:00 or 2026-10-25T02:30:00\+01:00/);
    for (const text of ['24:00', '14:60', '2026-02-30', '14', '', 'noon']) refuses(['report', one, '--from', text], /--from needs/);
  });
});

describe('clocks and names', { concurrency: 2 }, () => {
  test('a time of day that a trace holds twice is refused', async () => {
    const trace = h.scratch();
    await Promise.all([
      runAt('2026-10-24T23:50:00Z', 'summer', { trace }),
      runAt('2026-10-25T01:40:00Z', 'winter', { trace }),
      runAt('2026-10-26T00:00:00Z', 'monday', { trace }),
    ]);
    refuses(['report', trace, '--from', '02:30'], /ambiguous.*02:30:00\+02:00 or .*02:30:00\+01:00/);
    assert.deepEqual(namesFrom(trace, '--from', '02:30 CEST', '--to', '03:00'), ['winter']);
    assert.deepEqual(namesFrom(trace, '--from', '23:30', '--to', '01:30'), ['monday']);
    refuses(['report', trace, '--from', '23:55Z'], /could mean 2026-10-25T01:55:00\+02:00 or 2026-10-26T00:55:00\+01:00/);
    assert.match(inBerlin(['report', trace]).stdout, /at 2026-10-25 01:\d\d:\d\d\.\d+ CEST/);
  });

  // To a program, a suspend is a step forward: the monotonic clock stands still meanwhile.
  test('a step of the clock moves no earlier event, and makes no stall', async () => {
    const began = Date.now();
    const app = await startAt('2026-01-15T12:00:10Z');
    const stalls = [await app.stall('first')];
    for (const [hours, name] of [[2, 'ahead'], [-5, 'behind'], [3, 'again']]) {
      await sleep(250);
      app.step(hours * HOUR);
      await eventually(() => assert.equal(h.view(app.trace).process.clock_steps.length, stalls.length));
      stalls.push(await app.stall(name));
    }
    await app.end();
    const { json, main, process } = h.view(app.trace);
    for (const stall of stalls) assertDated(json, stall);
    assert.deepEqual(process.clock_steps.map(({ step_ms }) => Math.round(step_ms / HOUR)), [2, -5, 3]);
    assert.ok(json.duration_ms < Date.now() - began && main.lag_ms.max < json.duration_ms / 2);
    assert.deepEqual(namesFrom(app.trace, '--from', '13:59Z', '--to', '14:05Z'), ['ahead']);
    assert.deepEqual(namesFrom(app.trace, '--from', '08:59Z', '--to', '09:05Z'), ['behind']);
    const twice = inBerlin(['report', '--json', app.trace, '--from', '11:59Z', '--to', '12:05Z']);
    assert.deepEqual(namesIn(JSON.parse(twice.stdout)), ['first']);
    assert.match(twice.stderr, /set back, so it came twice/);
    refuses(['report', app.trace, '--from', '12:30Z', '--to', '13:30Z'], /nothing was recorded/);
    assert.match(inBerlin(['report', app.trace]).stdout, /clock was set back by 5.0 h, to 2026-01-15 10:00:\d\d CET/);
  });

  test('a service has the first name that it is given', () => {
    const pm2 = { pm_exec_path: '/srv/app.js', name: 'by-pm2' };
    const cluster = (more) => JSON.stringify({ env: { name: 'inner' }, note: '"name":"}', ...more, name: 'a "b"' });
    for (const [env, name] of [
      [{ UVSCOPE_SERVICE: 'own', OTEL_SERVICE_NAME: 'otel', ...pm2 }, 'own'],
      [{ UVSCOPE_SERVICE: '', OTEL_SERVICE_NAME: 'otel', ...pm2 }, 'otel'],
      [pm2, 'by-pm2'],
      [{ UVSCOPE_SERVICE: 'é'.repeat(100) }, 'é'.repeat(63)],
      [{ pm2_env: cluster() }, 'a "b"'],
      [{ pm2_env: cluster({ OTEL_SERVICE_NAME: 'app' }), OTEL_SERVICE_NAME: 'daemon' }, 'app'],
      [{ name: 'not-pm2', pm2_env: '{"name' }, 'loops'],
    ]) {
      assert.equal(h.record([h.program('loops'), 'idle-handle'], { env }).process.service, name);
    }
  });
});

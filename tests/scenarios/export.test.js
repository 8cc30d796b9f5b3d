// Each export, read back by a program that people really use on that format.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const zlib = require('node:zlib');
const h = require('../support/harness');
const b = require('../support/browser');

h.needs('perl', 'time');
const { Profile } = b.needsModule('pprof-format');
const FLAMEGRAPH = '/usr/share/perl5/Devel/NYTProf/flamegraph.pl';
if (!fs.existsSync(FLAMEGRAPH))
  h.skipFile('flamegraph.pl, from libdevel-nytprof-perl, is not installed');

const troubled = b.recordSubject('troubled', { args: ['--detail', 'full'] });
const named = b.recordSubject(['named', b.AWKWARD_NAME]);
const counted = troubled.main.stalls.filter((stall) => stall.counted && stall.stack.length);
const sampledMs = (stalls) =>
  b.sum(stalls.map((stall) => stall.duration_ms - stall.causes_ms.descheduled));
const slowStall = counted.find(({ culprit }) => culprit?.function === 'slowHandler');

function exported(traces, format, ...args) {
  const file = path.join(h.scratch(), 'out');
  const result = h.uvscope(['export', ...[traces].flat(), '--format', format, '-o', file, ...args]);
  assert.equal(result.status, 0, result.stderr);
  return file;
}

const textOf = (file) => new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file));
const eventsOf = (...args) =>
  JSON.parse(textOf(exported(args[0], 'perfetto', ...args.slice(1)))).traceEvents;

/** Runs in the browser, on Chrome DevTools' own importer. */
async function importInDevTools(events) {
  const { TraceModel } = await import('./models/trace/trace.js');
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(events));
  const { Renderer, Flows } = model.parsedTrace().data;
  const threads = [...Renderer.processes.values()].flatMap((process) => [
    ...process.threads.values(),
  ]);
  const roots = ({ tree }) =>
    [...tree.roots].map(({ entry, children }) => [entry, ...children.map((child) => child.entry)]);
  return JSON.stringify({
    tracks: Object.fromEntries(threads.map((thread) => [thread.name, roots(thread)])),
    flows: Flows.flows,
  });
}

async function devToolsView(events) {
  const page = await b.blankPage();
  await page.goto('devtools://devtools/bundled/devtools_app.html');
  return JSON.parse(await page.evaluate(importInDevTools, JSON.stringify(events)));
}

test('perfetto: DevTools finds the turns, phases, stalls, jobs and flows of the report', async () => {
  const events = eventsOf(troubled.trace);
  const { tracks, flows } = await devToolsView(events);
  const { main, pool, self } = troubled;

  const stalls = tracks['main loop: stalls'].flat();
  assert.equal(stalls.length, main.stall_count);
  const slow = stalls.find(({ name }) => name.startsWith('stall: slowHandler ('));
  h.near(slow.ts / 1000, slowStall.start_ms, 0.001, 'start');
  h.covers(slow.dur / 1000, self.slow);
  assert.deepEqual([slow.args.phase, slow.args.cause], ['timers', 'sync-wait']);

  const turns = tracks['main loop: turns'];
  assert.ok(turns.every(([turn]) => turn.name === 'turn'));
  const timers = turns.flat().filter(({ name }) => name === 'timers');
  h.near(b.sum(timers.map(({ dur }) => dur)) / 1000, main.phases_ms.timers, 1, 'timers');
  assert.equal(
    new Set(tracks['main loop: polls'].flat().map(({ args }) => args.turn)).size,
    main.turns,
  );

  assert.equal(flows.length, pool.jobs);
  const [submit, run, callback] = flows.find(([first]) => first.name === 'submit fs.stat');
  assert.deepEqual([run.name, callback.name], ['fs.stat', 'callback fs.stat']);
  h.near((run.ts - submit.ts) / 1000, pool.starved[0].wait_ms, 0.01, 'the wait');
  const depths = events
    .filter(({ ph, name }) => ph === 'C' && name === 'pool')
    .map(({ args }) => args.depth);
  assert.equal(Math.max(...depths), pool.max_depth);
});

test('perfetto: DevTools drops no slice for overlapping another', async () => {
  const code = 'let left = 1000; (function next() { if (left--) fs.stat("/", next); })()';
  const events = eventsOf(h.record([h.node, '-e', code], { args: ['--detail', 'full'] }).trace);
  const { tracks } = await devToolsView(events);
  const slices = events.filter(({ ph }) => ph === 'X');
  assert.ok(slices.length > 5000);
  assert.equal(Object.values(tracks).flat(2).length, slices.length);
});

test('perfetto: a window leaves out the rest, and several traces merge', () => {
  const stalls = eventsOf(
    troubled.trace,
    '--from',
    `${Math.ceil(slowStall.start_ms + slowStall.duration_ms)}ms`,
  )
    .filter(({ cat }) => cat === 'stall')
    .map(({ name }) => name);
  assert.match(stalls.join(), /otherHandler/);
  assert.doesNotMatch(stalls.join(), /slowHandler/);
  const processes = eventsOf([troubled.trace, named.trace]).filter(
    ({ name }) => name === 'process_name',
  );
  assert.deepEqual(
    processes.map(({ pid }) => pid),
    [troubled.process.pid, named.process.pid],
  );
});

test('perfetto: a stall and a job that never ended are there', async () => {
  const fifo = path.join(h.scratch(), 'fifo');
  h.run(['mkfifo', fifo]);
  const code = `fs.open(process.argv[1], () => {}); const cell = new Int32Array(new SharedArrayBuffer(4));
    setTimeout(() => { Atomics.wait(cell, 0, 0, 500); fs.writeSync(1, 'hung'); Atomics.wait(cell, 0, 0, 60000); }, 20)`;
  const { child, trace } = await h.preload([h.node, '-e', code, fifo]);
  await h.kill(child);
  const events = eventsOf(trace);
  const stall = events.find(({ cat, args }) => cat === 'stall' && !args.finished);
  h.near(stall.dur / 1000, h.onlyStall(h.view(trace).main).duration_ms, 0.001, 'the stall');
  assert.ok(
    events.some(
      ({ name, ts, dur }) => name === 'turn' && ts === stall.ts && stall.dur - dur < 0.01,
    ),
  );
  const { args } = events.find(({ name }) => name === 'fs.open');
  assert.deepEqual([args.state, args.subject], ['running', fifo]);
});

test('perfetto and the page take no more memory for forty times the events', () => {
  const peakKb = (trace, args) => {
    const env = { ASAN_OPTIONS: 'quarantine_size_mb=1' };
    const result = h.run(['time', '-f', '%M', h.uvscopePath, ...args, trace], { env });
    assert.equal(result.status, 0, result.stderr);
    return Number(result.stderr.trim().split('\n').at(-1));
  };
  const [few, many] = [200, 8000].map((detailedTurns) =>
    b.longTrace({ seconds: 10, detailedTurns }),
  );
  for (const args of [
    ['export', '-f', 'perfetto', '-o', '/dev/null'],
    ['report', '--html', '/dev/null'],
  ]) {
    h.near(peakKb(many, args), peakKb(few, args), 4000, `the memory of ${args[0]}`);
  }
});

/** The frames of flamegraph.pl's picture, with their microseconds. */
function flameGraphOf(trace) {
  const { stdout, stderr } = h.run([
    'perl',
    FLAMEGRAPH,
    '--countname',
    'us',
    exported(trace, 'folded'),
  ]);
  assert.equal(stderr, '');
  return [...stdout.matchAll(/<title>(.*) \(([\d,]+) us, /g)].map(([, name, us]) => ({
    name,
    us: Number(us.replaceAll(',', '')),
  }));
}

test('folded: flamegraph.pl draws the time of the stalls', () => {
  const frames = flameGraphOf(troubled.trace);
  const msIn = (start) =>
    b.sum(frames.filter(({ name }) => name.startsWith(start)).map(({ us }) => us)) / 1000;
  h.near(msIn('main loop'), sampledMs(counted), 0.1, 'all');
  h.near(msIn('slowHandler ('), sampledMs([slowStall]), 40, 'slowHandler');
});

function profileOf(trace) {
  const profile = Profile.decode(zlib.gunzipSync(fs.readFileSync(exported(trace, 'pprof'))));
  const text = (index) => profile.stringTable.strings[Number(index)];
  const frameAt = (id) => {
    const [{ functionId, line }] = profile.location.find((location) => location.id === id).line;
    const { name, filename } = profile.function.find((entry) => entry.id === functionId);
    return { function: text(name), file: text(filename), line: Number(line) };
  };
  const samples = profile.sample.map(({ locationId, value, label }) => ({
    stack: locationId.map(frameAt),
    ms: Number(value[0]) / 1e6,
    labels: Object.fromEntries(label.map(({ key, str }) => [text(key), text(str)])),
  }));
  return {
    samples,
    unit: text(profile.sampleType[0].unit),
    ms: Number(profile.durationNanos) / 1e6,
  };
}

test('pprof: a decoder finds the stacks, their lines and their time', () => {
  const { samples, unit, ms } = profileOf(troubled.trace);
  assert.equal(unit, 'nanoseconds');
  h.near(ms, troubled.json.duration_ms, 0.001, 'duration');
  h.near(b.sum(samples.map((sample) => sample.ms)), sampledMs(counted), 0.01, 'all');
  const stack = slowStall.stack.map((frame) => ({
    function: frame.function,
    file: frame.file ?? '',
    line: frame.line ?? 0,
  }));
  const { labels } = samples.find(
    (sample) => JSON.stringify(sample.stack) === JSON.stringify(stack),
  );
  assert.deepEqual([labels.pid, labels.loop], [String(troubled.process.pid), 'main']);
});

test('names from the traced program stay text in each format', () => {
  const events = eventsOf(named.trace);
  assert.ok(events.some(({ name }) => name.startsWith(`stall: ${b.AWKWARD_NAME} (`)));
  assert.ok(events.some(({ args }) => args?.subject === `${b.AWKWARD_NAME}\ufffd`));
  assert.ok(
    profileOf(named.trace).samples.some(({ stack }) =>
      stack.some((frame) => frame.function === b.AWKWARD_NAME_SHOWN),
    ),
  );
  const lines = textOf(exported(named.trace, 'folded')).trimEnd().split('\n');
  for (const line of lines) assert.match(line, /^node [^;]*;main loop;\P{C}+ \d+$/u);
  const name = b.AWKWARD_NAME_SHOWN.replaceAll(';', '\\x3b');
  assert.ok(lines.some((line) => line.split(';').some((frame) => frame.startsWith(`${name} (`))));
  assert.ok(flameGraphOf(named.trace).some((frame) => frame.name.includes('é漢')));
});

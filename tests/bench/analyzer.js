// How fast the command reads traces.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const h = require('../support/harness');
const { bytesIn, digits, median, output, rounds, row, shimmed, traces, wallMs } = require('./measure');

const uvscope = (...args) => [h.uvscopePath, ...args];
const loop = path.join(h.build, 'bench/bench_loop');

function peakMb(command) {
  const { stderr } = h.run(['/usr/bin/time', '-f', '%M', ...command], { stdio: ['ignore', 'ignore', 'pipe'], timeout: 900_000 });
  return digits(Number(stderr.trim().split('\n').at(-1)) / 1024);
}

function recordFullDetail(events, variables) {
  const turns = events / 2; // a span and a poll each
  output([loop, 'turns', String(turns)], shimmed({ UVSCOPE_DETAIL: 'full', UVSCOPE_MAX_SIZE: '64GB', ...variables }));
  return events - h.report(traces).lost_events;
}

async function decode(sizes = [1e7]) {
  for (const wanted of sizes) {
    const events = recordFullDetail(wanted);
    const name = `${digits(events / 1e6)} million events, ${digits(bytesIn(traces) / 2 ** 30)} GB`;
    const all = await rounds(wanted > 1e7 ? 1 : 3, {
      report: () => wallMs(uvscope('report', traces)),
      babeltrace: () => wallMs(['babeltrace2', traces, '-o', 'dummy']),
    });
    row(`report on ${name}`, `${median(all, (r) => r.report, ' ms')}, ${peakMb(uvscope('report', traces))} MB`);
    row('  times as fast as babeltrace2 decodes it', median(all, (r) => r.babeltrace / r.report, ''));
  }
}

function timeViews(trace) {
  for (const words of [
    ['report'],
    ['check', '--max-stall', '1s'],
    ['top', '--once'],
    ['report', '--html', 'FILE'],
    ...['folded', 'pprof', 'perfetto'].map((format) => ['export', '--format', format, '-o', 'FILE']),
  ]) {
    const file = path.join(h.scratch(), 'out');
    const command = uvscope(...words.map((word) => (word === 'FILE' ? file : word)), trace);
    row(`  ${words.join(' ')}`, `${digits(wallMs(command))} ms, ${peakMb(command)} MB`);
    fs.rmSync(file, { force: true });
  }
}

function large() {
  row('a million events in full detail', '');
  recordFullDetail(1e6);
  timeViews(traces);
  const hour = path.join(h.scratch(), 'hour');
  assert.equal(h.run([h.program('long-trace'), hour, '3600', '1', '3', '0']).status, 0);
  row('an hour of three loops with a stall a second', `${digits(bytesIn(hour) / 2 ** 20)} MB`);
  timeViews(hour);
  const both = path.join(h.scratch(), 'both');
  assert.equal(h.uvscope(['record', '-q', '--lttng', '--detail', 'full', '-o', both, loop, 'turns', '500000']).status, 0);
  row("report on LTTng's copy of a million events", `${digits(wallMs(uvscope('report', path.join(both, 'lttng'))))} ms`);
  row('  babeltrace2 decodes it in', `${digits(wallMs(['babeltrace2', path.join(both, 'lttng'), '-o', 'dummy']))} ms`);
}

// The unit test writes the week, and checks each minute of it against the truth. UVSCOPE_SERVICES asks for
// several.
async function weeks(count) {
  const folder = h.scratch();
  for (let pid = 1; pid <= count; pid++) {
    assert.equal(h.run([path.join(h.build, 'unit/test_history'), path.join(folder, `${pid}`), `${pid}`], { timeout: 1_800_000 }).status, 0);
  }
  row(`${count} × a week with three stalls a second`, `${digits(bytesIn(folder) / 2 ** 20)} MB`);
  const incident = ['--from', '2027-01-04T14:32Z', '--to', '2027-01-04T14:47Z'];
  for (const words of [[], ['--last', '15m'], incident]) {
    const command = uvscope('report', folder, ...words);
    const all = await rounds(5, { report: () => wallMs(command) });
    row(`  ${['report', ...words].join(' ')}`, `${median(all, (r) => r.report, ' ms')}, ${peakMb(command)} MB`);
  }
}

async function verbs() {
  const trace = path.join(h.scratch(), 'trace');
  const command = [h.node, path.join(__dirname, 'subject.js'), 'typical', '60'];
  assert.equal(h.uvscope(['record', '-q', '--lttng', '-o', trace, ...command]).status, 0);
  const out = path.join(h.scratch(), 'out');
  const fresh = (words) => () => {
    fs.rmSync(out, { force: true, recursive: true });
    return wallMs(uvscope(...words), {}, [0, 1]);
  };
  const all = await rounds(11, {
    node: () => wallMs([h.node, '-e', '0']),
    report: fresh(['report', trace]),
    'report --json': fresh(['report', '--json', trace]),
    'report --html': fresh(['report', '--html', out, trace]),
    "report on LTTng's copy": fresh(['report', path.join(trace, 'lttng')]),
    check: fresh(['check', trace, '--max-stall', '100ms']),
    'export perfetto': fresh(['export', trace, '--format', 'perfetto', '-o', out]),
    'export pprof': fresh(['export', trace, '--format', 'pprof', '-o', out]),
    'top --once': fresh(['top', '--once', trace]),
    doctor: fresh(['doctor', '--', h.node]),
    'record of node -e 0': fresh(['record', '-o', out, h.node, '-e', '0']),
    'record --lttng of the same': fresh(['record', '--lttng', '-o', out, h.node, '-e', '0']),
  });
  row('node -e 0', median(all, (r) => r.node, ' ms'));
  for (const name of Object.keys(all[0]).filter((key) => key !== 'node')) row(name, median(all, (r) => r[name], ' ms'));
}

module.exports = { decode: () => decode(), 'decode-large': () => decode([1e8]), large, week: () => weeks(Number(process.env.UVSCOPE_SERVICES ?? 1)), verbs };

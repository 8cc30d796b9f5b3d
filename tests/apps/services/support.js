// Runs a service under the shim, sends it a fixed number of requests, and checks the report.
'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../../support/harness');

const server = (name) => path.join(__dirname, 'servers', name);

/** `count` requests that go round these paths. */
const repeat = (count, ...paths) => Array.from({ length: count }, (_, index) => paths[index % paths.length]);

/** Sends the requests one by one, each on a new connection. It gives the time that each took. */
async function load(port, paths) {
  const times = [];
  for (const path of paths) {
    await sleep(10);
    const start = performance.now();
    const request = http.get({ host: '127.0.0.1', port, path, agent: false, signal: AbortSignal.timeout(30_000) });
    const [response] = await once(request, 'response');
    await once(response.resume(), 'end');
    assert.equal(response.statusCode, 200, path);
    times.push({ path, ms: performance.now() - start });
  }
  return times;
}

/** Records a server from its start, through the requests, to its exit. */
async function serve(args, paths, { wrap = h.urgent } = {}) {
  const trace = path.join(h.scratch(), 'trace');
  const start = performance.now();
  const child = h.start(wrap(['env', `LD_PRELOAD=${h.shim}`, `UVSCOPE_DIR=${trace}`, h.node, ...args]));
  try {
    const port = Number(await h.nextOutput(child));
    const times = await load(port, paths);
    child.stdin.end();
    assert.deepEqual(await child.exited, [0, null]);
    return { ...h.view(trace), times };
  } finally {
    await h.kill(child);
  }
}

const summaries = (findings) => findings.map(({ summary }) => summary);

/** A busy machine may keep a healthy service off the CPU. Nothing else may be found. */
const faultsOf = (json) => json.findings.filter(({ kind, culprit }) => kind !== 'descheduled' || culprit);

function assertHealthy({ trace, json, times }) {
  assert.deepEqual(summaries(faultsOf(json)), []);
  const own = h.report(trace, '--own-time');
  assert.deepEqual([summaries(own.findings), own.verdict], [[], 'healthy']);
  const turns = json.processes.flatMap(({ loops }) => loops).reduce((sum, loop) => sum + loop.turns, 0);
  assert.ok(turns >= times.length, `${turns} turns cannot have served ${times.length} requests`);
}

const placeOf = (frame) => frame && `${frame.function} ${frame.file}:${frame.line}`;

/** A function's name, with the file and the line that hold `text`. */
const place = (name, file, text) => placeOf({ function: name, file: server(file), line: h.lineOf(server(file), text) });

const slowLine = place('bestPrice', 'prices.js', 'the slow line');

/**
 * Asserts that the findings blame these places and no other, each for one stall in each request to its
 * paths, and for most of the time that those took. It gives their entries in `culprits`.
 */
function assertBlamed({ json, times }, pathsByPlace) {
  const blamed = faultsOf(json).filter(({ culprit }) => culprit);
  assert.deepEqual(blamed.map(({ culprit }) => placeOf(culprit)).sort(), Object.keys(pathsByPlace).sort(), summaries(json.findings).join('\n'));
  return Object.entries(pathsByPlace).map(([where, paths]) => {
    const entry = json.culprits.find(({ culprit }) => placeOf(culprit) === where);
    const requests = times.filter(({ path }) => paths.includes(path));
    const waitedMs = requests.reduce((sum, { ms }) => sum + ms, 0);
    assert.equal(entry.stalls, requests.length, `stalls in ${where}`);
    h.near(entry.total_ms, waitedMs * 0.8, waitedMs * 0.3, `the time in ${where}`);
    return entry;
  });
}

module.exports = { assertBlamed, assertHealthy, faultsOf, load, place, placeOf, repeat, serve, server, slowLine };

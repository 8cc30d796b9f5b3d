// What a server pays for the shim and for its peers, and what watching it from outside costs.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { cpuNs, digits, helperCpuNs, median, onOneCpu, roundCount, rounds, row } = require('./measure');

const MB = 1 << 20;

/** Starts server.js with a client of its own, which sends requests only during a turn. */
async function loaded(app, { peer = [], flags = [], env, pace, cwd } = {}) {
  const trace = path.join(h.scratch(), 'trace');
  const shim = pace && { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace, UVSCOPE_PROFILE: pace };
  const command = [h.node, ...flags, path.join(__dirname, 'server.js'), app].concat(peer);
  const child = h.start(onOneCpu(command), { env: { ...shim, ...env }, ...(cwd && { cwd }) });
  const { port } = JSON.parse(await h.nextOutput(child));
  const wrk = h.start(['wrk', '-t1', '-c16', '-d120s', `http://127.0.0.1:${port}/`], { stdio: 'ignore' });
  async function turn(order) {
    const before = helperCpuNs(child.pid);
    child.stdin.write(`${JSON.stringify(order)}\n`);
    wrk.kill('SIGCONT');
    const result = JSON.parse(await h.nextOutput(child));
    wrk.kill('SIGSTOP');
    return { ...result, helperMs: (helperCpuNs(child.pid) - before) / 1e6 };
  }
  async function end() {
    await h.kill(wrk);
    child.stdin.end();
    await child.exited;
  }
  return { pid: child.pid, trace, turn, end };
}

/** The order for a turn whose requests and stall take about so long on this machine. */
async function calibrate(app, requestsMs, stallMs) {
  const server = await loaded(app);
  const trial = { requests: app === 'react' ? 1000 : 20_000, parses: 100 };
  await server.turn(trial);
  const timed = await server.turn(trial);
  await server.end();
  return {
    requests: Math.round((trial.requests * requestsMs) / (timed.wallMs - timed.stallMs)),
    parses: Math.round((trial.parses * stallMs) / timed.stallMs),
  };
}

const VARIANTS = {
  bare: {},
  uvscope: { pace: 'slow' },
  'uvscope, in its first 5 s of busy time': { pace: 'default' },
  '@datadog/pprof at 99 Hz': { peer: 'pprof' },
  "Sentry's block detection": { peer: 'sentry' },
};

// The machine's speed drifts by more than 1% in a second, so the servers take short turns.
async function compareOnce(app, order, turns) {
  const servers = await rounds(1, mapValues(VARIANTS, (how) => async () => {
    const server = await loaded(app, how);
    await server.turn({ requests: order.requests * turns, parses: order.parses });
    return server;
  }));
  const all = await rounds(turns, mapValues(servers[0], (server) => () => server.turn(order)));
  await Promise.all(Object.values(servers[0]).map((server) => server.end()));
  const sum = (name, key) => all.reduce((total, round) => total + round[name][key], 0);
  return mapValues(VARIANTS, (how, name) => ({ cpuMs: sum(name, 'cpuMs'), helperMs: sum(name, 'helperMs') }));
}

const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, map(value, name)]));

const cost = (title, app, { requestsMs, stallMs = 0, turns }) => async () => {
  const order = await calibrate(app, requestsMs, stallMs);
  const all = await rounds(roundCount(7), { each: () => compareOnce(app, order, turns) });
  row(`${title}: CPU per request`, median(all, (r) => (r.each.bare.cpuMs * 1e3) / (turns * order.requests), ' µs'));
  for (const [name, { pace }] of Object.entries(VARIANTS).slice(1)) {
    row(`  added by ${name}`, median(all, (r) => 100 * (r.each[name].cpuMs / r.each.bare.cpuMs - 1), '%'));
    if (pace) row("    by the shim's thread", median(all, (r) => (100 * r.each[name].helperMs) / r.each.bare.cpuMs, '%'));
  }
};

// How far V8 grows its heap varies by more than the shim adds, so that is fixed.
async function stacksMemory() {
  const flags = ['--min-semi-space-size=4', '--max-semi-space-size=4', '--initial-old-space-size=8'];
  const resident = (pace) => async () => {
    const server = await loaded('react', { pace, flags });
    await server.turn({ requests: 1500, parses: 200 });
    await sleep(400);
    const status = fs.readFileSync(`/proc/${server.pid}/status`, 'utf8');
    await server.end();
    return mapValues({ all: 'VmRSS', private: 'RssAnon' }, (key) => (RegExp(`${key}:\\s*(\\d+)`).exec(status)[1] * 1024) / MB);
  };
  const all = await rounds(roundCount(5), { bare: resident(), shim: resident('default') });
  row('memory added to a React server, with stacks', median(all, (r) => r.shim.all - r.bare.all, ' MB'));
  row('  of which not shared with files', median(all, (r) => r.shim.private - r.bare.private, ' MB'));
}

async function firstSample() {
  const all = await rounds(roundCount(5), {
    async each() {
      const server = await loaded('hello', { pace: 'off' });
      const stallCost = async (parses) => {
        const before = helperCpuNs(server.pid);
        await server.turn({ requests: 10, parses });
        await sleep(450);
        return (helperCpuNs(server.pid) - before) / 1e6;
      };
      await stallCost(0);
      const result = { first: await stallCost(200), later: await stallCost(200) };
      await server.end();
      return result;
    },
  });
  row("the shim's thread, for a first stall", median(all, (r) => r.each.first, ' ms'));
  row('  for the same stall again', median(all, (r) => r.each.later, ' ms'));
}

async function attachOnce(pid) {
  const trace = path.join(h.scratch(), 'trace');
  const start = performance.now();
  const tool = h.start([h.uvscopePath, 'attach', String(pid), '-q', '-o', trace], { stdio: 'ignore' });
  while (!fs.existsSync(trace) || !fs.readdirSync(trace).length) {
    assert.equal(tool.exitCode, null, 'attach failed');
    await sleep(1);
  }
  const ms = performance.now() - start;
  await sleep(100);
  await h.kill(tool, 'SIGINT');
  return ms;
}

async function attach() {
  const all = await rounds(roundCount(5), {
    async each() {
      const server = await loaded('hello');
      await server.turn({ requests: 100 });
      const result = { first: await attachOnce(server.pid), again: await attachOnce(server.pid) };
      await server.end();
      return result;
    },
  });
  row('attach, until it records', median(all, (r) => r.each.first, ' ms'));
  row('  the same process again', median(all, (r) => r.each.again, ' ms'));
}

async function metrics() {
  const server = await loaded('react', { pace: 'slow' });
  await server.turn({ requests: 500, parses: 200 });
  const tool = h.start([h.uvscopePath, 'metrics', server.trace, '--listen', '0']);
  const [url] = /http:\S+\/metrics/.exec(await h.nextOutput(tool));
  const [before, start] = [cpuNs(tool.pid), performance.now()];
  while (performance.now() - start < 8000) await server.turn({ requests: 500, parses: 200 });
  row('metrics, following a busy server', `${digits((cpuNs(tool.pid) - before) / 1e4 / (performance.now() - start))}% of a core`);
  const all = await rounds(21, {
    async scrape() {
      const cpu = cpuNs(tool.pid);
      await (await fetch(url)).text();
      return (cpuNs(tool.pid) - cpu) / 1e6;
    },
  });
  row('  CPU for a scrape', median(all, (r) => r.scrape, ' ms'));
  row('  memory', `${digits(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${tool.pid}/status`, 'utf8'))[1] / 1024)} MB`);
  await Promise.all([h.kill(tool), server.end()]);
}

module.exports = {
  loaded,
  benchmarks: {
    hello: cost('hello-world', 'hello', { requestsMs: 100, turns: 10 }),
    react: cost('React', 'react', { requestsMs: 100, turns: 10 }),
    stalling: cost('three stalls a second', 'hello', { requestsMs: 270, stallMs: 63, turns: 3 }),
    'stacks-memory': stacksMemory,
    'first-sample': firstSample,
    attach,
    metrics,
  },
};

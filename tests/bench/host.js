// What the shim costs the program that it traces.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const {
  bytesIn, digits, helperCpuNs, median, onOneCpu, output, roundCount, rounds, row, shimmed, steady, traces, wallMs,
} = require('./measure');

const loop = path.join(h.build, 'bench/bench_loop');
const subject = (...args) => [h.node, path.join(__dirname, 'subject.js'), ...args];
const MB = 1 << 20;
const [WARM_UP_MS, TURN_MS, TURNS] = [1000, 100, 30];

async function withLttng(work) {
  const env = { LTTNG_HOME: h.scratch() };
  const lttng = (...args) => h.run(['lttng', '--no-sessiond', ...args], { env }).status === 0;
  const daemon = lttng('list') ? null : h.start(['lttng-sessiond', '--no-kernel', '--quiet'], { env });
  for (let tries = 0; !lttng('list') && tries < 100; tries++) await sleep(50);
  assert.ok(lttng('create', '--snapshot') && lttng('enable-event', '-u', 'yardstick:*,uvscope:*') && lttng('start'));
  try {
    await work(env);
  } finally {
    lttng('destroy');
    if (daemon) await h.kill(daemon, 'SIGTERM');
  }
}

const libuv = () =>
  withLttng(async (env) => {
    const yardstick = () => output([path.join(h.build, 'bench/bench_tracepoint')], env).ns;
    for (const [name, count, pairs] of [['turns', '1000000', 21], ['jobs', '100000', 61]]) {
      const cost = (variables) => () => output(onOneCpu([loop, name, count]), variables?.()).ns;
      const all = await rounds(pairs, {
        bare: cost(),
        shim: cost(shimmed),
        ...(name === 'turns' && {
          lttng: cost(() => shimmed({ ...env, UVSCOPE_LTTNG: '1' })),
          full: cost(() => shimmed({ UVSCOPE_DETAIL: 'full' })),
        }),
        yardstick,
      });
      row(`${name}: bare`, median(all, (r) => r.bare, ' ns'));
      row(`${name}: added`, median(all, (r) => r.shim - r.bare, ' ns'));
      row(`${name}: added, in tracepoints`, median(all, (r) => (r.shim - r.bare) / r.yardstick, ''));
      if (name !== 'turns') continue;
      row('turns: added with LTTng', median(all, (r) => r.lttng - r.bare, ' ns'));
      row('turns: added in full detail', median(all, (r) => r.full - r.bare, ' ns'));
      row('one LTTng-UST tracepoint', median(all, (r) => r.yardstick, ' ns'));
    }
  });

// On one CPU a woken thread may displace the one that woke it. Whether it does turns on a few
// nanoseconds, and costs far more. With SCHED_BATCH it never does.
async function node() {
  const events = ['--trace-event-categories', 'node', '--trace-event-file-pattern', '/dev/null'];
  for (const [name, scenario, place] of [
    ['setImmediate', ['immediates', '500000'], onOneCpu],
    ['fs.stat', ['stats', '100000'], onOneCpu],
    ['fs.stat, with SCHED_BATCH', ['stats', '100000'], (command) => onOneCpu(['chrt', '--batch', '0', ...command])],
    ['fs.stat, on any CPU', ['stats', '20000'], (command) => command],
  ]) {
    const all = await rounds(roundCount(21), {
      bare: () => output(place(subject(...scenario))),
      shim: () => output(place(subject(...scenario)), shimmed()),
      events: () => output(place(subject(...scenario).toSpliced(1, 0, ...events))),
    });
    row(`${name}: bare`, median(all, (r) => r.bare.ns, ' ns'));
    row('  added', median(all, (r) => r.shim.ns - r.bare.ns, ' ns'));
    row("  added by Node's trace events", median(all, (r) => r.events.ns - r.bare.ns, ' ns'));
    row('  thread switches: bare', median(all, (r) => r.bare.switches, ''));
    row('  thread switches: added', median(all, (r) => r.shim.switches - r.bare.switches, ''));
  }
}

async function startServer(command, env) {
  const child = h.start(command, { env });
  const { port } = JSON.parse(await h.nextOutput(child));
  const totals = async () => {
    child.stdin.write('\n');
    return JSON.parse(await h.nextOutput(child));
  };
  return { child, port, totals };
}

// Its load runs only during its turns.
async function loadedServer(command, env) {
  const { child, port, totals } = await startServer(onOneCpu(command), env);
  const wrk = h.start(['wrk', '-t1', '-c16', '-d60s', `http://127.0.0.1:${port}/`], { stdio: 'ignore' });
  await sleep(WARM_UP_MS);
  wrk.kill('SIGSTOP');
  const start = await totals();
  return {
    async takeTurn() {
      wrk.kill('SIGCONT');
      await sleep(TURN_MS);
      wrk.kill('SIGSTOP');
    },
    async finish() {
      const end = await totals();
      await Promise.all([h.kill(wrk), h.kill(child)]);
      return ((end.cpuMs - start.cpuMs) * 1e6) / (end.requests - start.requests);
    },
  };
}

// The machine's speed drifts by more than 1% in a second, so two servers take short turns. Two
// processes of one program also differ by that much, so each round has new ones.
async function compareServers(count, command, env) {
  const all = [];
  for (let round = 0; round < count; round++) {
    const variants = [['bare', subject('hello')], ['other', command, env?.()]];
    const servers = {};
    for (const [name, ...how] of round % 2 ? variants : variants.reverse()) servers[name] = await loadedServer(...how);
    for (let turn = 0; turn < TURNS; turn++) await Object.values(servers)[turn % 2].takeTurn();
    all.push({ bare: await servers.bare.finish(), other: await servers.other.finish() });
  }
  return all;
}

const added = (all) => median(all, (r) => 100 * (r.other / r.bare - 1), '%');

async function http() {
  const all = await compareServers(roundCount(101), subject('hello'), steady);
  row('http: CPU per request, bare', median(all, (r) => r.bare, ' ns'));
  row('http: added by uvscope', added(all));
}

async function peers() {
  for (const [name, command] of [
    ['--cpu-prof', subject('hello').toSpliced(1, 0, '--cpu-prof')],
    ['nothing', subject('hello')],
  ]) {
    row(`http: added by ${name}`, added(await compareServers(roundCount(21), command)));
  }
}

async function startup() {
  for (const [name, command] of [['Node', [h.node, '-e', '0']], ['a child with no libuv', ['true']]]) {
    const all = await rounds(101, { bare: () => wallMs(command), shim: () => wallMs(command, shimmed()) });
    row(`start-up and exit of ${name}: added`, median(all, (r) => r.shim - r.bare, ' ms'));
  }
}

async function idle() {
  const { child } = await startServer(subject('hello'), shimmed());
  await sleep(2000);
  const [cpu, bytes] = [helperCpuNs(child.pid), bytesIn(traces)];
  await sleep(10_000);
  row('idle: share of a core', `${digits((helperCpuNs(child.pid) - cpu) / 1e8)}%`);
  row('idle: trace', `${digits(((bytesIn(traces) - bytes) * 360) / MB)} MB an hour`);
  await h.kill(child);
}

async function size() {
  for (const [name, warmUp] of [['hello', 15], ['files', 15]]) {
    const server = await startServer(subject(name), steady());
    const { port } = server;
    const wrk = h.start(['wrk', '-t1', '-c16', `-d${warmUp + 21}s`, `http://127.0.0.1:${port}/`], { stdio: 'ignore' });
    await sleep(warmUp * 1000);
    const [cpu, before] = [helperCpuNs(server.child.pid), bytesIn(traces)];
    await sleep(20_000);
    row(`trace of a server at full load (${name})`, `${digits(((bytesIn(traces) - before) * 180) / MB)} MB an hour`);
    row("  the shim's thread, as a share of a core", `${digits((helperCpuNs(server.child.pid) - cpu) / 2e8)}%`);
    await wrk.exited;
    await h.kill(server.child);
  }
}

async function memory() {
  for (const [name, command, count] of [
    ['100,000 jobs', [loop, 'jobs', '100000'], 3],
    ['10,000,000 jobs', [loop, 'jobs', '10000000'], 1],
    ['10 Workers', subject('workers', '10'), 5],
    ['1,000 Workers', subject('workers', '1000'), 1],
  ]) {
    const all = await rounds(count, { bare: () => output(command).rss, shim: () => output(command, shimmed()).rss });
    row(`memory added after ${name}`, median(all, (r) => (r.shim - r.bare) / MB, ' MB'));
  }
}

module.exports = { libuv, node, http, peers, startup, idle, size, memory };

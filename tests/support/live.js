// For the tests of running programs: one that takes orders, and waiting for what follows.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const readline = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('./harness');

/** Starts programs/node/live.js under the shim. `ask` gives an order, and resolves with the answer. */
async function subject({ trace = path.join(h.scratch(), 'trace'), env, wrap = [], libraries = [], isTraced = true } = {}) {
  const preload = isTraced ? ['env', `LD_PRELOAD=${[h.shim, ...libraries].join(':')}`, `UVSCOPE_DIR=${trace}`] : [];
  const child = h.start(h.urgent([...wrap, ...preload, h.node, h.script('live.js')]), {
    env,
    cwd: path.dirname(h.script('live.js')),
  });
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const answer = async () => JSON.parse((await lines.next()).value ?? assert.fail('the program ended too soon'));
  await answer();
  async function ask(...order) {
    child.stdin.write(`${JSON.stringify(order)}\n`);
    return (await answer()).result;
  }
  async function end() {
    child.stdin.end();
    await child.exited;
  }
  return { child, pid: child.pid, trace, ask, end };
}

/** Runs `check` until it stops throwing, and resolves with its result. It tries often at first. */
async function eventually(check, patience = 20_000) {
  for (const start = Date.now(); ; await sleep(Math.min(100, 5 + (Date.now() - start) / 10))) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() - start > patience) throw error;
    }
  }
}

/** Starts the exporter. Each of its scrapes checks that no counter has fallen or gone. */
async function exporter(t, trace, ...args) {
  const child = h.start([h.uvscopePath, 'metrics', trace, '--listen', '0', ...args]);
  const [url] = /http:\/\/127\.0\.0\.1:\d+\/metrics/.exec(await h.nextOutput(child));
  const highest = new Map();
  const fallen = [];
  t.after(async () => {
    child.kill('SIGTERM');
    assert.deepEqual(await child.exited, [0, null]);
    assert.deepEqual(fallen, []);
  });
  async function scrape() {
    const text = await (await fetch(url)).text();
    const samples = new Map(Array.from(text.matchAll(/^([^#].*) (\S+)$/gm), ([, key, n]) => [key, Number(n)]));
    for (const [key, before] of highest) if (!(samples.get(key) >= before)) fallen.push(key);
    for (const [key, value] of samples) if (/^\w+_(total|bucket|sum|count)\{/.test(key)) highest.set(key, value);
    const matching = (name, ...labels) =>
      [...samples].filter(([key]) => key.split('{')[0] === name && labels.every((label) => key.includes(label)));
    const sum = (...query) => matching(...query).reduce((total, [, value]) => (total ?? 0) + value, undefined);
    return { text, matching, sum };
  }
  const when = (check) =>
    eventually(async () => {
      const page = await scrape();
      assert.ok(check(page), page.text);
      return page;
    });
  return { child, url, scrape, when };
}

/** Starts a Prometheus with the example's files, to scrape `url` often. `first` waits for a query's first result. */
async function prometheus(t, url) {
  const example = (name) => fs.readFileSync(path.join(h.root, 'examples/prometheus', name), 'utf8');
  const cwd = h.scratch({
    'prometheus.yml': example('prometheus.yml')
      .replace('127.0.0.1:9464', new URL(url).host)
      .replace('scrape_interval: 15s', 'scrape_interval: 500ms\n  evaluation_interval: 500ms'),
    'alerts.yml': example('alerts.yml'),
  });
  const address = `127.0.0.1:${await freePort()}`;
  const server = h.start(
    ['prometheus', `--web.listen-address=${address}`, '--config.file=prometheus.yml', '--storage.tsdb.path=data', '--log.level=error'],
    { cwd },
  );
  t.after(() => h.kill(server));
  const api = async (what, query) =>
    (await (await fetch(`http://${address}/api/v1/${what}?${new URLSearchParams(query)}`)).json()).data;
  const first = (query) =>
    eventually(async () => (await api('query', { query }))?.result[0] ?? assert.fail(`nothing for ${query}`), 60_000);
  return { api, first };
}

function fifo() {
  const file = path.join(h.scratch(), 'fifo');
  assert.equal(h.run(['mkfifo', file]).status, 0);
  return file;
}

/** A port on loopback that was free a moment ago. */
async function freePort() {
  const server = net.createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** What to put before a command to give it a host name of its own. Ends the file if that is refused. */
function onHost(name) {
  const unshare = ['unshare', '--uts', ...(process.getuid() === 0 ? [] : ['--map-current-user', '--keep-caps'])];
  const wrap = [...unshare, 'sh', '-c', 'hostname "$0" && exec "$@"', name];
  if (h.run([...wrap, 'true']).status !== 0) h.skipFile('this system refuses a UTS namespace');
  return wrap;
}

/** Markup, quotes, a newline, escape codes and wide characters. */
const NASTY = '<b>"a\';\\\n\x1b[31m\x1b]0;x\x07é漢';

module.exports = { eventually, exporter, fifo, freePort, NASTY, onHost, prometheus, subject };

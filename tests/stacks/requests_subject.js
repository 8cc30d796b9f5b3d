// Serves its own requests, and blocks in known places. Each place is a label for requests.test.js,
// and a comment with an @ names its line.
"use strict";
const { AsyncLocalStorage } = require("async_hooks");
const { execFileSync, spawn } = require("child_process");
const { EventEmitter, once } = require("events");
const fs = require("fs");
const http = require("http");
const http2 = require("http2");
const https = require("https");
const net = require("net");
const path = require("path");
const { setTimeout: sleep } = require("timers/promises");
const vm = require("vm");

const addon = { exports: {} };
process.dlopen(addon, path.join(process.env.HARNESS_BUILD, "stacks_harness.so"));
const harness = addon.exports;
const sites = {};

const inLibrary = (source) => vm.runInThisContext(`(${source})`, "/app/node_modules/lib/index.js");

const block = inLibrary(`(harness, sites) => function block(label) {
  sites[label] = JSON.parse(harness.here());
  harness.label(label);
  for (const enough = harness.sampleCount() + 8; harness.sampleCount() < enough; )
    for (let i = 0; i < 1e5; i++) sites.sum = i;
  harness.label("");
}`)(harness, sites);

const library = inLibrary(`(block, sleep) => ({
  async load(label) { await sleep(1); block(label); },
  async relay(depth, label) { return await (depth ? this.relay(depth - 1, label) : this.load(label)); },
  recurse(depth, label) { return depth ? this.recurse(depth - 1, label) + 1 : block(label); },
  async deep(depth, label) { await sleep(1); this.recurse(depth, label); },
  chained: (label) => sleep(1).then(() => block(label)).then(() => {}).finally(() => {}),
  async soon(label) { await null; block(label); },
  async returns(label) { return this.soon(label); },
  async *rows(label) { await sleep(1); block(label); yield 1; },
  thenable: (label) => ({ then(resolve) { block(label); resolve(); } }),
  later(label, callback) { setTimeout(() => { block(label); callback(); }, 1); },
})`)(block, sleep);

async function inner(start) {
  await start(); // @inner
}

async function outer(start) {
  await null;
  await inner(start); // @outer
}

const awaited = {
  library: () => library.load("library"),
  longChain: () => library.relay(40, "longChain"),
  deep: () => library.deep(300, "deep"),
  pastTheCopy: () => library.deep(5000, "pastTheCopy"),
  reaction: () => library.chained("reaction"),
  returned: () => library.returns("returned"),
  thenable: () => library.thenable("thenable"),
  generator: () => library.rows("generator").next(),
  watched() {
    const promise = library.load("watched");
    promise.then(() => {});
    return promise;
  },
  all: () => Promise.all([null, library.load("all")]),
  allSettled: () => Promise.allSettled([null, library.load("allSettled")]),
  any: () => Promise.any([library.load("any")]),
  race: () => Promise.race([library.load("race")]),
};

const held = [];
const subscribers = new EventEmitter();
const storage = new AsyncLocalStorage();
const callbacks = [];
let database;
let lastResponse;

function touch(response, label) {
  block(label);
  return response;
}

const handlers = {
  sync(request, response) {
    block("sync");
    response.end();
  },
  async awaits(request, response) {
    await sleep(1);
    await outer(() => library.load("awaits"));
    response.end();
  },
  then(request, response) {
    library.chained("then").then(() => response.end());
  },
  timer(request, response) {
    setTimeout(() => (block("timer"), response.end()), 1);
  },
  file(request, response) {
    fs.readFile(__filename, () => (block("file"), response.end()));
  },
  callback(request, response) {
    library.later("callback", () => response.end());
  },
  async promisified(request, response) {
    await new Promise((resolve) => library.later("promisified", resolve));
    response.end();
  },
  stored(request, response) {
    storage.run({}, async () => (await library.load("stored"), response.end()));
  },
  body(request, response) {
    request.on("end", () => (block("body"), response.end())).resume();
  },
  query(request, response) {
    callbacks.push(() => (block("query"), response.end()));
    database.write("?");
  },
  async answered(request, response) {
    response.end();
    await sleep(5);
    block("answered");
    subscribers.emit("done");
  },
  proxy(request, response) {
    http.get({ port: request.socket.localPort, host: "127.0.0.1", path: "/plain" }, (upstream) => {
      block("proxy");
      upstream.pipe(response);
    });
  },
  async shared(request, response) {
    subscribers.emit("held");
    await (subscribers.shared ??= once(subscribers, "second").then(() => library.load("shared")));
    response.end();
  },
  async second(request, response) {
    subscribers.emit("second");
    await subscribers.shared;
    response.end();
  },
  first(request, response) {
    subscribers.once("turn", () => (block("handedOver"), response.end()));
    subscribers.emit("held");
  },
  release(request, response) {
    subscribers.emit("turn");
    response.end();
  },
  plain: (request, response) => response.end(),
  hold(request, response) {
    held.push(response);
    subscribers.on("news", (label) => touch(response, label));
    subscribers.ticker = setInterval(() => {
      if (!subscribers.listenerCount("ticked")) return;
      for (const response of held) block("ticker", response);
      subscribers.emit("ticked");
    }, 5);
    subscribers.emit("held");
  },
  publish(request, response) {
    for (const other of held) touch(other, "publish");
    response.end();
  },
  cache(request, response) {
    subscribers.refresh = setInterval(() => {
      if (!subscribers.listenerCount("done")) return response;
      block("leftover");
      subscribers.emit("done");
    }, 5);
    response.end();
  },
};

function handle(request, response) {
  lastResponse = response;
  const name = request.url.split(/[/?]/)[1];
  if (name in handlers) return handlers[name](request, response);
  block(name);
  response.end();
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });

async function get(port, path, { client = http, onResponse, ...options } = {}) {
  const request = client.request({ host: "127.0.0.1", port, path, agent, ...options }, onResponse);
  const [response] = await once(request.end(), "response");
  await once(response.resume(), "end");
}

const within = (schedule, work) => new Promise((resolve) => schedule(() => resolve(work())));

async function overHttp() {
  const port = await listen(http.createServer(handle));
  const store = await listen(net.createServer((socket) => socket.pipe(socket)));
  database = net.connect(store, "127.0.0.1").on("data", () => callbacks.shift()());
  const names = "sync awaits then timer file callback promisified stored query proxy".split(" ");
  for (const name of names) await get(port, `/${name}/4711?token=secret`);
  await get(port, "/body", { method: "POST" });
  await Promise.all([get(port, "/answered"), once(subscribers, "done")]);
  await get(port, "/plain", { onResponse: () => block("client") });

  await get(port, "/cache");
  await sleep(5);
  await once(subscribers, "done");
  clearInterval(subscribers.refresh);

  for (const [one, other] of [["/shared", "/second"], ["/first", "/release"]])
    await Promise.all([get(port, one, { agent: false }), once(subscribers, "held").then(() => get(port, other))]);

  const waiting = get(port, "/hold", { agent: false });
  await once(subscribers, "held");
  await within(setTimeout, () => held.forEach((response) => touch(response, "sweep")));
  await within(setTimeout, () => touch(lastResponse, "variable"));
  await within(setImmediate, () => subscribers.emit("news", "broadcast"));
  await (async () => {
    for (const response of held) await flush(response);
  })();
  await once(subscribers, "ticked");
  clearInterval(subscribers.ticker);
  held[0].flushHeaders();
  await get(port, "/publish", { method: "POST" });
  held[0].end();
  await waiting;
}

async function flush(response) {
  await sleep(1);
  touch(response, "background");
}

async function overHttps() {
  const subject = ["-subj", "/CN=localhost", "-keyout", "key", "-out", "cert", "-nodes"];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"];
  execFileSync("openssl", ["req", "-x509", ...key, ...subject], { stdio: "ignore" });
  const cert = fs.readFileSync("cert");
  const port = await listen(https.createServer({ key: fs.readFileSync("key"), cert }, handle));
  await get(port, "/https/4711", { client: https, agent: false, ca: cert, servername: "localhost" });
}

async function overHttp2() {
  const compatible = http2.createServer(async (request, response) => {
    if (request.url.startsWith("/later")) return library.later("http2Later", () => response.end());
    await library.load("http2");
    response.end();
  });
  const core = http2.createServer().on("stream", (stream, headers) => {
    block("http2Core");
    setTimeout(() => (block("http2CoreLater"), stream.respond(), stream.end(headers[":path"])), 1);
  });
  for (const [server, path] of [[compatible, "/now"], [compatible, "/later"], [core, "/core"]]) {
    const session = http2.connect(`http://127.0.0.1:${server.address()?.port ?? (await listen(server))}`);
    await once(session.request({ ":path": `${path}/4711?token=secret` }).resume(), "end");
  }
}

async function main() {
  for (const start of Object.values(awaited)) await outer(start);
  await overHttp();
  await overHttps();
  await overHttp2();
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  await once(port1, "message");
  block("message");
  const child = spawn(process.execPath, ["-e", "process.send(0)"], { stdio: [0, 1, 2, "ipc"], env: {} });
  await once(child, "message");
  block("childMessage");
  process.stdout.write(JSON.stringify(sites), () => process.exit());
}

main();

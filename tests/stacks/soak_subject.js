// Collects, deoptimizes, serves, starts and ends Workers and forks until enough samples have been taken.
"use strict";
const { spawnSync } = require("child_process");
const { once } = require("events");
const http = require("http");
const path = require("path");
const vm = require("vm");
const { Worker, isMainThread, workerData } = require("worker_threads");
const { FIRST_SERVED, wordOf } = require("./soak_routes");

const addon = { exports: {} };
process.dlopen(addon, path.join(process.env.HARNESS_BUILD, "stacks_harness.so"));
const harness = addon.exports;
const isDone = () => harness.sampleCount() >= Number(process.env.SOAK_SAMPLES);

// Function `fN_L` is all of line L of script `soak-N`, and calls only the one on the next line.
// So soak.js can tell a wrong name, line or order from a frame alone.
function compile(n, outerBodies = []) {
  const bodies = [
    ...outerBodies,
    "let s = 0; for (let i = 0; i < 3000; i++) s += NEXT(o, i); return s;",
    "if (o.nap && i % 500 === 0) Atomics.wait(o.nap, 0, 0, 1); return NEXT(o, i) + (o.x ? 1 : 2);",
    "keep[i] = { i, text: 'n' + i, list: [o, i] }; return NEXT(o, i);",
    "return /(\\d+)+x/.test(keep[i].text) ? 0 : Math.sqrt(i) + (o.x + i).toString().length;",
  ];
  const lines = bodies.map(
    (body, i) => 
      `${i < outerBodies.length ? "async " : ""}function f${n}_${i + 2}(o, i) { ${body.replace("NEXT", `f${n}_${i + 3}`)} }`,
  );
  return vm.compileFunction(`const keep = [];\n${lines.join("\n")}\nreturn f${n}_2;`, [], {
    filename: `soak-${n}`,
  })();
}

function churn(n) {
  const entry = compile(n);
  for (const shape of [{ x: 1 }, { y: 1, x: 1.5 }, { z: 1, x: "a" }])
    for (let round = 0; round < 12; round++) entry(shape);
  harness.here();
  if (n % 3 === 0) globalThis.gc();
}

// Naps of a millisecond make the thread wake while it is being looked at.
function doze() {
  const nap = new Int32Array(new SharedArrayBuffer(4));
  for (let n = 0; !isDone(); n++) {
    const entry = compile(n);
    for (let round = 0; round < 20; round++) entry({ x: round % 7 ? 1 : "a", nap });
    globalThis.gc();
  }
}

// Script N serves the route of wordOf(N) alone. `sweep` is handed every response, and serves none.
async function serve() {
  const awaiting = [
    "return await NEXT(o, i);",
    "return (await Promise.all([0, NEXT(o, i)]))[1];",
    "await (o.x === 1 ? null : new Promise(setImmediate)); return NEXT(o, i);",
  ];
  const handlers = new Map();
  const open = new Set();
  const server = http.createServer(async (request, response) => {
    open.add(response);
    await handlers.get(request.url.split("/")[1])({ x: open.size % 2 ? 1 : "a" });
    open.delete(response.end());
  });
  const touch = compile(0);
  const timer = setInterval(function sweep() {
    for (const response of open) touch(response);
  }, 50);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const options = { ...server.address(), host: "127.0.0.1", agent: new http.Agent({ keepAlive: true }) };
  for (let round = 0; round < 4 || !isDone(); round++) {
    const scripts = Array.from({ length: 6 }, (_, i) => FIRST_SERVED + 6 * round + i);
    for (const n of scripts) handlers.set(wordOf(n), compile(n, awaiting));
    await Promise.all(
      scripts.map(async (n) => {
        for (let i = 0; i < 12; i++) {
          const [response] = await once(http.get({ ...options, path: `/${wordOf(n)}/${i}` }), "response");
          await once(response.resume(), "end");
        }
      }),
    );
    if (round % 2) globalThis.gc();
  }
  clearInterval(timer);
  options.agent.destroy();
  server.close();
}

function keepWorkerRunning(n) {
  if (isDone()) return;
  const worker = new Worker(__filename).on("exit", () => keepWorkerRunning(n + 1));
  if (n % 2) worker.on("online", () => setTimeout(() => worker.terminate(), 150));
}

function step(n) {
  churn(n);
  if (n % 4 === 0 && spawnSync("true", { env: { PATH: process.env.PATH } }).status !== 0)
    throw new Error("a fork failed");
  if (!isDone()) setImmediate(step, n + 1);
}

harness.label("soak");
if (isMainThread) {
  new Worker(__filename, { workerData: "doze" });
  new Worker(__filename, { workerData: "serve" });
  keepWorkerRunning(0);
  step(0);
} else if (workerData === "doze") {
  doze();
} else if (workerData === "serve") {
  serve();
} else {
  for (let n = 1; n <= 8; n++) churn(n);
}

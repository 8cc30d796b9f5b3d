// Blocks in known places. A comment with an @ names its line for capture.test.js.
"use strict";
const { execSync, execFileSync, spawn } = require("child_process");
const fs = require("fs");
const path = require("path");
const { PerformanceObserver } = require("perf_hooks");
const vm = require("vm");
const { Worker, isMainThread } = require("worker_threads");

function load(file) {
  const addon = { exports: {} };
  process.dlopen(addon, path.join(process.env.HARNESS_BUILD, file));
  return addon.exports;
}

const harness = load("stacks_harness.so");
const addon = load("stacks_addon.so");
const fifo = `${process.env.HARNESS_OUT}.fifo`;
const MS = 120;
const facts = { sum: 0 };

// On a busy machine a scenario goes on until it has been sampled enough.
function deadline(ms = MS) {
  const end = performance.now() + ms;
  if (ms < MS) return () => performance.now() > end;
  const enough = harness.sampleCount() + 15;
  return () => performance.now() > end && harness.sampleCount() >= enough;
}

function hotLoop(rounds = 1e5, ms = MS) {
  let x = 1;
  for (const over = deadline(ms); !over();)
    for (let i = 0; i < rounds; i++) x = (x * 31 + i) % 1000003; // @hotLoop
  facts.sum += x;
}

function leaf(x) {
  return Math.sqrt(Math.sqrt(Math.sqrt(x + 2) / 3 + 1) / 7 + 1) / 11; // @leaf
}

function callsLeaf() {
  let x = 1.5;
  for (let i = 0; i < 1e4; i++) x = leaf(x); // @callsLeaf
  return x;
}

function allocate() {
  for (let i = 0; i < 1e5; i++) holder.garbage = [i, { i }]; // @allocate
}

function innocent() {
  hotLoop(100, 0.1);
}

function briefly() {
  hotLoop(100, 0.2);
}

function recurse(depth, then) {
  return depth ? recurse(depth - 1, then) + 1 : then();
}

const bigJson = JSON.stringify(Array.from({ length: 3e5 }, (_, i) => i + 0.123456789));
const inLibrary = vm.runInThisContext(`(${recurse})`, "/app/node_modules/deep/index.js");
const spinInLibrary = vm.runInThisContext(
  `() => { for (const end = Date.now() + ${MS}; Date.now() < end; ); }`,
  "/app/node_modules/deep/spin.js",
);
const shifted = vm.runInThisContext("\r\n\u2028 (function größe𝒳(f) { f(); })", {
  filename: "/ü/€.js",
  lineOffset: 10,
});
const evaluated = (0, eval)("(function (f) { f(); })\n//# sourceURL=made-up.js");
const holder = {};
holder.inferred = function () {
  hotLoop(); // @inferred
};

const scenarios = {
  hotLoop: () => hotLoop(),
  inlined() {
    for (const over = deadline(2 * MS); !over();) facts.sum += callsLeaf();
  },
  allocate() {
    for (const over = deadline(2 * MS); !over();) allocate();
  },
  regex() {
    for (const over = deadline(); !over();) /^(a+)+$/.test(`${"a".repeat(20)}b`); // @regex
  },
  parse() {
    for (const over = deadline(2 * MS); !over(); innocent())
      facts.sum += JSON.parse(bigJson).length; // @parse
  },
  names: () => evaluated(() => shifted(holder.inferred)),
  deep() {
    for (const isOver = deadline(); !isOver(); ) inLibrary(300, spinInLibrary);
  },
  module() {
    holder.hotLoop = hotLoop;
    globalThis.holder = holder;
    return import("data:text/javascript,export const x = 1;%0Aholder.hotLoop();");
  },
  addon() {
    addon.spin(); // @addon
  },
  exec() {
    execSync("sleep 0.15; true secret"); // @exec
  },
  open() {
    spawn("sh", ["-c", `sleep 0.15; exec >"${fifo}"; sleep 0.15`], { stdio: "ignore" });
    facts.fd = fs.openSync(fifo, "r"); // @open
  },
  read() {
    fs.readSync(facts.fd, Buffer.alloc(1)); // @read
  },
  atomics() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, MS); // @atomics
  },
  ticks: () =>
    new Promise((resolve) => {
      const over = deadline();
      setImmediate(function again() {
        if (over()) resolve();
        else process.nextTick(again);
      });
    }),
  async awaits() {
    for (const over = deadline(); !over();) await null;
  },
  async afterAwait() {
    await null;
    recurse(3000, hotLoop);
  },
  oneTick: () =>
    new Promise((resolve) =>
      setImmediate(() => process.nextTick(() => resolve(recurse(3000, hotLoop)))),
    ),
  timers: () => flood((callback) => setTimeout(callback, 1)),
  immediates: () => flood(setImmediate),
  stats: () => flood((callback) => fs.stat("/", callback)),
  async collect() {
    let reported = 0;
    harness.label("");
    const live = Array.from({ length: 5e5 }, (_, i) => ({ i }));
    await new Promise(setImmediate);
    new PerformanceObserver((list) =>
      list.getEntries().forEach((entry) => (reported += entry.duration)),
    ).observe({ entryTypes: ["gc"] });
    harness.label("collect");
    const start = Number(process.hrtime.bigint());
    for (const over = deadline(3 * MS); !over();) globalThis.gc();
    harness.label("");
    facts.gcMs = harness.gcNsSince(start) / 1e6;
    await new Promise((resolve) => setTimeout(resolve, 20));
    facts.nodeGcMs = reported;
    facts.sum += live.length;
  },
  here() {
    facts.here = JSON.parse(harness.here()); // @here
  },
  worker() {
    harness.label("");
    return new Promise((resolve) => new Worker(__filename).on("exit", resolve));
  },
};

function flood(schedule) {
  return new Promise((resolve) => {
    let left = 1000;
    for (let i = 0; i < left; i++) schedule(() => (briefly(), --left || resolve()));
  });
}

async function main() {
  execFileSync("mkfifo", [fifo]);
  for (const [name, scenario] of Object.entries(scenarios)) {
    harness.label(name);
    await scenario();
  }
  harness.label("");
  console.log(JSON.stringify(facts));
}

if (isMainThread) {
  main();
} else {
  harness.label("worker");
  hotLoop();
}

// Samples a Node under stress, and fails on a crash, a hang, or a wrong frame or request:
// node soak.js [NODE [SAMPLES]]
"use strict";
const assert = require("assert");
const path = require("path");
const { run } = require("./run");
const { FIRST_SERVED, wordOf } = require("./soak_routes");

const [node = process.execPath, wanted = "100000"] = process.argv.slice(2);
const counts = { running: 0, sleeping: 0, collecting: 0, named: 0, checkedFrames: 0, awaiters: 0, requests: 0 };
const costs = [];
let withoutLine = 0;
let withoutRequest = 0;

function checkRequest(sample, script) {
  const isServed = script >= FIRST_SERVED;
  if (sample.method && (!isServed || `${sample.method} ${sample.route}` !== `GET /${wordOf(script)}/:id`))
    assert.fail(JSON.stringify(sample));
  counts.requests += Boolean(sample.method);
  withoutRequest += isServed && !sample.method;
}

function check(sample) {
  if (!sample.frames.length) return;
  counts[sample.state]++;
  costs.push(sample.costNs);
  if (sample.state === "running" && sample.frames.some((frame) => frame.file)) counts.named++;
  const frames = sample.frames.filter((frame) => frame.file?.startsWith("soak-") && frame.function);
  counts.checkedFrames += frames.length;
  if (frames.length) checkRequest(sample, Number(frames[0].file.slice("soak-".length)));
  let innerLine = Infinity;
  for (const frame of frames) {
    const [script, line] = frame.function.slice(1).split("_").map(Number);
    // A line is unknown, 0, if the source was moving when it was to be read.
    const isRight = frame.file === `soak-${script}` && [line, 0].includes(frame.line);
    if (!isRight || line >= innerLine || frame.file !== frames[0].file)
      assert.fail(JSON.stringify(sample));
    counts.awaiters += Boolean(frame.async);
    withoutLine += frame.line === 0;
    innerLine = line;
  }
}

run(node, ["--expose-gc", path.join(__dirname, "soak_subject.js")], {
  env: { SOAK_SAMPLES: wanted, HARNESS_INTERVAL_US: "1100" },
  timeout: 20000 + 10 * wanted,
  onSample: check,
});
costs.sort((a, b) => a - b);
const costUs = (share) => Math.round(costs[Math.floor(share * costs.length)] / 1000);
console.log(
  JSON.stringify({
    samples: costs.length,
    ...counts,
    withoutLine,
    withoutRequest,
    costUs: { p50: costUs(0.5), p99: costUs(0.99) },
  }),
);
assert(costs.length >= wanted && Object.values(counts).every((count) => count > 0));

// Checks awaiting callers, requests and triggers against known answers:
// node requests.test.js [NODE [FLAG...]]
"use strict";
const assert = require("assert");
const fs = require("fs");
const path = require("path");
const { test } = require("node:test");
const { run } = require("./run");

const [node = process.env.UVSCOPE_SUBJECT ?? process.execPath, ...flags] = process.argv.slice(2);
const subject = path.join(__dirname, "requests_subject.js");
const source = fs.readFileSync(subject, "utf8").split("\n");
const lineOf = (mark) => source.findIndex((line) => line.endsWith(`// @${mark}`)) + 1;

const samples = {};
const { stdout } = run(node, [...flags, subject], {
  env: { HARNESS_INTERVAL_US: "2000" },
  timeout: 240000,
  onSample: (sample) => (samples[sample.label] ??= []).push(sample),
});
const sites = JSON.parse(stdout);

/** Any sample may lose its answer to a collection, but none may have another. */
function assertAnswer(label, answerOf, expected) {
  const answers = samples[label].map(answerOf);
  assert.deepStrictEqual([...new Set(answers.filter(Boolean))], expected ? [expected] : [], label);
  if (expected) assert(answers.filter(Boolean).length >= answers.length / 3, `${label}: ${answers}`);
}

const requestOf = ({ method, route }) => method && `${method} ${route}`;
const awaitersOf = ({ frames }) =>
  frames
    .filter((frame) => frame.async && ["inner", "outer"].includes(frame.function))
    .map((frame) => `${frame.function}:${frame.line}`)
    .join();

const AWAITED = {
  library: "code that is wholly in a library",
  longChain: "forty async functions of a library",
  deep: "a deep stack",
  pastTheCopy: "a stack that is deeper than its copy",
  reaction: "a plain reaction",
  returned: "a promise that has only just been returned",
  thenable: "the `then` of a thenable",
  generator: "an async generator",
  watched: "a promise that something else only looks at",
  all: "Promise.all",
  allSettled: "Promise.allSettled",
  any: "Promise.any",
  race: "Promise.race",
};

for (const [label, what] of Object.entries(AWAITED))
  test(`awaiting callers, through ${what}`, () => {
    const expected = `inner:${lineOf("inner")},outer:${lineOf("outer")}`;
    const isCutShort = (sample) => `${awaitersOf(sample)},` === expected.replace(/outer.*/, "");
    assertAnswer(label, (sample) => (isCutShort(sample) ? "" : awaitersOf(sample)), expected);
    if (!["deep", "pastTheCopy"].includes(label)) assert.strictEqual(awaitersOf(sites[label]), expected);
    for (const { frames } of samples[label])
      assert(frames.every((frame, i) => frame.async || !frames[i - 1]?.async), "they are outermost");
  });

const SERVED = {
  sync: "GET /sync/:id",
  awaits: "GET /awaits/:id",
  then: "GET /then/:id",
  timer: "GET /timer/:id",
  file: "GET /file/:id",
  callback: "GET /callback/:id",
  promisified: "GET /promisified/:id",
  stored: "GET /stored/:id",
  query: "GET /query/:id",
  proxy: "GET /proxy/:id",
  body: "POST /body",
  answered: "GET /answered",
  publish: "POST /publish",
  https: "GET /https/:id",
  http2: "GET /now/:id",
  http2Later: "GET /later/:id",
  http2Core: "GET /core/:id",
  http2CoreLater: "GET /core/:id",
};

for (const [label, request] of Object.entries(SERVED))
  test(`the request of a sample and of a job's site: ${label}`, () => {
    assertAnswer(label, requestOf, request);
    assertAnswer(label, (sample) => sample.trigger, "");
    assert.strictEqual(requestOf(sites[label]), request);
  });

// The harness sees no `connect`, as after attaching.
const UNSERVED = {
  client: "data from an outgoing connection",
  leftover: "timer",
  sweep: "timer",
  ticker: "timer",
  variable: "timer",
  shared: "timer",
  handedOver: "",
  broadcast: "immediate",
  background: "timer",
  message: "message",
  childMessage: "message",
};

for (const [label, trigger] of Object.entries(UNSERVED))
  test(`no request is borrowed, and the trigger is right: ${label}`, () => {
    assertAnswer(label, requestOf, "");
    assertAnswer(label, (sample) => sample.trigger, trigger);
    assert.strictEqual(requestOf(sites[label]), "");
  });

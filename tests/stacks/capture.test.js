// Checks samples against known answers: node capture.test.js [NODE [FLAG...]]
"use strict";
const assert = require("assert");
const fs = require("fs");
const path = require("path");
const { test } = require("node:test");
const { build, run } = require("./run");

const [node = process.env.UVSCOPE_SUBJECT ?? process.execPath, ...flags] = process.argv.slice(2);
const subject = path.join(__dirname, "subject.js");
const source = fs.readFileSync(subject, "utf8").split("\n");
const lineOf = (mark) => source.findIndex((line) => line.endsWith(`// @${mark}`)) + 1;
const culprit = (sample) => sample.frames.find((frame) => frame.file === subject);
const isAt = (frame, name, mark = name) => frame?.function === name && frame.line === lineOf(mark);
const hasNative = (sample, name) =>
  sample.frames.some((frame) => frame.module && frame.function === name);

function record(command, args, env) {
  const samples = {};
  const onSample = (sample) => (samples[sample.label] ??= []).push(sample);
  return { samples, ...run(command, args, { env, onSample }) };
}

function most(samples = [], holds, share = 0.7) {
  assert(samples.length >= 5, `only ${samples.length} samples`);
  const others = samples.filter((sample) => !holds(sample));
  assert(
    others.length <= (1 - share) * samples.length,
    `${others.length} of ${samples.length} are like ${JSON.stringify(others[others.length >> 1])}`,
  );
}

const { samples, stdout, files } = record(node, ["--expose-gc", ...flags, subject]);
const facts = JSON.parse(stdout);
const outsideGc = (label) => samples[label]?.filter((sample) => sample.state !== "collecting");

test("a hot loop, on the main thread and in a Worker", () => {
  for (const label of ["hotLoop", "worker"])
    most(
      outsideGc(label),
      (sample) => sample.state === "running" && isAt(culprit(sample), "hotLoop"),
    );
});

test("an inlined function, and its caller", () => {
  most(
    outsideGc("inlined"),
    (sample) => {
      const [inner, outer] = sample.frames.filter((frame) => frame.file);
      return isAt(inner, "leaf") && isAt(outer, "callsLeaf");
    },
    flags.includes("--jitless") ? 0.3 : 0.5,
  );
});

test("code that causes scavenges faster than samples are decoded", () => {
  most(samples.allocate, (sample) => isAt(culprit(sample), "allocate"));
});

test("the caller of a regular expression, of JSON.parse and of an addon", () => {
  for (const name of ["regex", "parse", "addon"])
    most(outsideGc(name), (sample) => isAt(culprit(sample), name));
  most(samples.addon, (sample) => hasNative(sample, "spin_in_addon"));
});

test("inferred and Unicode names, shifted lines, columns and sourceURL", () => {
  most(outsideGc("names"), (sample) => {
    const [, inferred, shifted, , evaluated] = sample.frames.filter((frame) => frame.file);
    return (
      isAt(inferred, "holder.inferred", "inferred") &&
      inferred.column === 3 &&
      Object.values(shifted).join() === "größe𝒳,/ü/€.js,13,25" &&
      evaluated.file === "made-up.js"
    );
  });
});

test("the top level of an ES module", () => {
  most(outsideGc("module"), (sample) =>
    sample.frames.some(
      (frame) => frame.file === "[data URL]" && frame.line === 2 && frame.column === 8,
    ),
  );
});

test("the user's frame beneath deep recursion in a library", () => {
  most(outsideGc("deep"), (sample) => culprit(sample)?.function === "deep");
});

test("waits, with their call, subject and caller", () => {
  const waits = {
    exec: [/^epoll_p?wait$/, /^sleep$/],
    open: [/^openat$/, /\.fifo$/],
    read: [/^read$/, /\.fifo$/],
    atomics: [/^futex$/, /^$/],
  };
  for (const [name, [call, file]] of Object.entries(waits))
    most(
      samples[name],
      (sample) =>
        sample.state === "sleeping" &&
        call.test(sample.call) &&
        file.test(sample.subject) &&
        isAt(culprit(sample), name),
    );
  assert(!JSON.stringify(samples.exec).includes("secret"));
});

test("floods differ from long jobs", () => {
  const kinds = {
    ticks: [true, true],
    awaits: [true, true],
    afterAwait: [true, false],
    oneTick: [true, false],
    timers: [false, true],
    immediates: [false, true],
    stats: [false, true],
  };
  for (const [name, [inMicrotask, changes]] of Object.entries(kinds)) {
    const seen = samples[name].map((sample, i, all) => ({
      name,
      changed: sample.job !== all[i - 1]?.job,
      ...sample,
    }));
    most(
      seen,
      (sample) =>
        sample.job !== "0" && sample.inMicrotask === inMicrotask && sample.changed === changes,
      0.6,
    );
  }
});

test("collections are seen, and timed as Node times them", () => {
  most(samples.collect, (sample) => sample.state === "collecting" && !culprit(sample), 0.5);
  assert(
    Math.abs(facts.gcMs / facts.nodeGcMs - 1) < 0.1,
    `${facts.gcMs} against ${facts.nodeGcMs}`,
  );
});

test("the call site of a native call", () => {
  assert(isAt(facts.here.frames[0], "here"), JSON.stringify(facts.here));
  assert.strictEqual(facts.here.frames[1].function, "main");
});

test("no frame is the sampler's own, and V8's profiler still works", () => {
  assert(!JSON.stringify(samples).includes("stacks_harness"));
  assert.strictEqual(
    files.some((file) => file.endsWith(".cpuprofile")),
    flags.includes("--cpu-prof"),
  );
});

test("a C program has native stacks, and does not notice", () => {
  const { samples } = record(path.join(build, "stacks_program"), []);
  for (const label of ["spin", "handler", "blocked", "child"])
    most(
      samples[label],
      (sample) => hasNative(sample, "spin") && hasNative(sample, "main") && !sample.javascriptGap,
    );
  most(
    samples.sleep,
    (sample) =>
      sample.call === "clock_nanosleep" &&
      hasNative(sample, "sleep_with_alloca") &&
      hasNative(sample, "main"),
  );
  const chains = {
    spin: "spin,main",
    leaf: "count,spin_in_leaf,main",
    leafSleep: "sleep_in_leaf,main",
  };
  for (const [label, chain] of Object.entries(chains))
    most(samples[label], (sample) => {
      const own = sample.frames.filter((frame) => frame.module === "stacks_program");
      return own.map((frame) => frame.function).join() === `${chain},_start`;
    });
  most(samples.wait, (sample) => sample.call === "wait4" && sample.subject === "stacks_program");
});

test("an unknown V8 has native stacks and a gap", () => {
  const { samples } = record(path.join(build, "stacks_future_node"), []);
  most(
    samples.spin,
    (sample) => hasNative(sample, "main") && /layout of this V8/.test(sample.javascriptGap),
  );
});

test("a layout that V8 contradicts gives native frames and no others", () => {
  const code = `function load() { const harness = { exports: {} };
    process.dlopen(harness, ${JSON.stringify(path.join(build, "stacks_harness.so"))}); return harness.exports; }
    function main() { const harness = load(); harness.label("spin"); while (harness.sampleCount() < 30); }
    (function outer() { main(); })()`;
  for (const [table, isTrusted] of [["empty", true], ["misled", false]]) {
    const { spin } = record(node, [...flags, "-e", code], { HARNESS_TABLE: table }).samples;
    assert(spin.some((sample) => sample.frames.some((frame) => frame.module)));
    assert.strictEqual(spin.some((sample) => sample.frames.some((frame) => frame.file)), isTrusted);
  }
});

// Runs a program under the harness, and reads back its samples.
"use strict";
const assert = require("assert");
const { spawnSync } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");

const build = path.resolve(process.env.HARNESS_BUILD ?? "build/tests/stacks");

function* readSamples(file) {
  const bytes = fs.readFileSync(file);
  for (let at = 0, end; (end = bytes.indexOf("\n", at)) > 0; at = end + 1)
    yield JSON.parse(bytes.toString("utf8", at, end));
}

function run(command, args, { env, timeout = 60000, onSample }) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stacks-"));
  const out = path.join(folder, "samples");
  try {
    const result = spawnSync(command, args, {
      cwd: folder,
      encoding: "utf8",
      timeout,
      killSignal: "SIGKILL",
      env: {
        ...process.env,
        ...env,
        HARNESS_BUILD: build,
        HARNESS_OUT: out,
        LD_PRELOAD: path.join(build, "stacks_harness.so"),
      },
    });
    assert.strictEqual(result.status, 0, `${result.error ?? result.signal} ${result.stderr}`);
    for (const sample of readSamples(out)) onSample(sample);
    return { stdout: result.stdout, files: fs.readdirSync(folder) };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

module.exports = { build, run };

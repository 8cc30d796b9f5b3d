// Traces C programs that run on musl, with the tarball's shim for it.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { assertPhases, crossBuild, output, recordWith } = require('./support');

const musl = (name) => crossBuild('musl', name);
const shim = crossBuild('tarball/lib/musl/libuvscope.so');
const glibcShim = crossBuild('tarball/lib/libuvscope.so');
const env = { UV_THREADPOOL_SIZE: '4' };
const record = (name, ...args) => recordWith(shim, [musl(name), ...args], env);

test("each callback's time is in its phase", () => {
  assert.match(output(['readelf', '--program-headers', musl('phases')]), /interpreter: \/lib\/ld-musl/);
  const recorded = record('phases');
  assertPhases(recorded);
  assert.deepEqual(recorded.process.unmeasured, ['sleeping stacks']);
});

test('a job waits behind others for as long as the program saw', () => {
  const { self, pool } = record('pool', 'behind-sleepers');
  h.near(h.kindOf(pool, 'sleep_short').wait_ms.max, self.wait, 10);
  const starved = pool.starved.find(({ kind }) => kind === 'sleep_short');
  assert.deepEqual([pool.jobs, starved.behind[0].kind], [9, 'sleep_long']);
});

test('a computation has its stack, and a wait its system call', () => {
  // Frames and not the culprit, since on a busy machine the wait for a CPU takes the blame.
  const frames = h.ctfEvents(record('loops', 'compute').trace, 'frame').join('\n');
  for (const name of ['crunch', 'uv_run', 'main']) assert.ok(frames.includes(`function = "${name}"`), frames);
  const { findings, main } = record('loops', 'one-block');
  assert.equal(h.onlyStall(main).cause, 'sync-wait');
  assert.match(JSON.stringify(findings), /asleep in (clock_)?nanosleep/);
});

test("with no Zydis, stalls are measured and the rest is unmeasured, not zero", () => {
  const { self, main, process } = recordWith(musl('lib/libuvscope.so'), [musl('loops'), 'one-block']);
  h.covers(h.onlyStall(main).duration_ms, self.blocked);
  assert.deepEqual([main.turns, process.unmeasured.includes('phases')], [null, true]);
});

test("a glibc command records with the shim in lib/musl, and says where it belongs", () => {
  const prefix = h.scratch();
  fs.cpSync(h.uvscopePath, path.join(prefix, 'bin/uvscope'));
  fs.cpSync(h.shim, path.join(prefix, 'lib/libuvscope.so'));
  const trace = path.join(prefix, 'trace');
  const command = [path.join(prefix, 'bin/uvscope'), 'record', '-o', trace, '--', musl('phases')];
  const refused = h.run(command, { env });
  assert.equal(refused.status, 2);
  assert.ok(refused.stderr.includes(`${prefix}/lib/musl/libuvscope.so`), refused.stderr);
  fs.cpSync(path.dirname(shim), path.join(prefix, 'lib/musl'), { recursive: true });
  const self = JSON.parse(output(command, { env }));
  assertPhases({ self, ...h.view(trace) });
});

test('a child with the other C library inherits the shim, and still runs', () => {
  assertPhases(recordWith(shim, [musl('run_shell'), h.program('phases')]));
  assertPhases(recordWith(glibcShim, ['/bin/sh', '-c', 'exec "$0"', musl('phases')]));
});

// What only qemu-aarch64 shows: other page sizes, guarded pages, and the shim in an emulator.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');

const WAITS = `setTimeout(() => {
  const start = performance.now();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  const blocked = performance.now() - start;
  require('fs').stat('/', () => console.log(JSON.stringify({ blocked })));
}, 400)`;

function assertWaitIsMeasured({ self, main, pool }) {
  const stall = main.stalls.find(({ phase }) => phase === 'timers');
  h.near(stall.duration_ms, self.blocked + 150, 150);
  assert.equal(h.kindOf(pool, 'fs.stat').jobs, 1);
  return stall;
}

function assertPhasesAreMeasured({ self, main }) {
  for (const [phase, slept] of Object.entries(self.phases)) h.covers(main.phases_ms[phase], slept, phase);
}

test('a libuv that is linked statically is hooked', () => {
  assertPhasesAreMeasured(h.record([h.program('phases-static')]));
});

// With larger pages, qemu 7.2 fails the loader's call to open a second preloaded library.
for (const size of ['4096', '16384', '65536']) {
  const env = { QEMU_PAGESIZE: size, ARM64_BARE: '1' };
  test(`pages of ${size} bytes: a shared libuv is hooked`, () => {
    assertPhasesAreMeasured(h.record([h.program('phases')], { env }));
  });

  test(`pages of ${size} bytes: Node's phases and pool are hooked`, () => {
    assertWaitIsMeasured(h.record([h.node, '-e', WAITS], { env }));
  });
}

test("in a bare emulator a wait is a wait, and the host's system call is not passed off as its own", () => {
  const result = h.record([h.node, '-e', WAITS], { env: { ARM64_BARE: '1' } });
  const stall = assertWaitIsMeasured(result);
  assert.deepEqual([stall.cause, stall.system_call, stall.culprit], ['sync-wait', null, null]);
  assert.deepEqual(result.process.unmeasured, ['native stacks', 'sleeping stacks']);
});

test('an idle loop does not pass for a stopped one', () => {
  const { main } = h.record([h.program('loops'), 'one-block']);
  assert.equal(h.onlyStall(main).phase, 'timers');
});

test('where branch targets are checked, a hooked function keeps its landing pad', () => {
  const call = (pad) => h.run(['prlimit', '--core=0', h.program('guarded_page'), pad]);
  assert.deepEqual([call('bti').stdout, call('paciasp').stdout], ['42\n', '42\n']);
  assert.equal(call('none').signal, 'SIGILL');
});

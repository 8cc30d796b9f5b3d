// Runs the programs of the advice table's rows, before and after their fix.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { describe, it } = require('node:test');
const { programOf, rows } = require('./advice');
const h = require('./harness');

// These rows need a reader that is behind: it takes the first byte, and then pauses.
const slowReader = '{ head -c 1; sleep 0.3; cat; } >/dev/null';
const shells = {
  terminal: `script -qec "$(printf '%q ' "$@")" /dev/null </dev/null | ${slowReader}`,
  pipe: `"$@" | ${slowReader}`,
};

function commandFor(file) {
  if (file.endsWith('.js')) return [h.node, file];
  const binary = path.join(h.scratch(), 'program');
  const { status, stderr } = h.run(['cc', '-g', '-o', binary, file, '-luv']);
  assert.equal(status, 0, stderr);
  return [binary];
}

// What a busy machine adds is no fault of the program's.
async function findingsOf(row, stage) {
  const trace = path.join(h.scratch(), 'trace');
  const record = [h.uvscopePath, 'record', '-q', '-o', trace, '--', ...commandFor(programOf(row, stage))];
  const shell = ['bash', '-o', 'pipefail', '-c', shells[row.name] ?? '"$@" >/dev/null', 'bash'];
  const child = h.start(h.urgent([...shell, ...record]), { env: { SHELL: '/bin/bash' } });
  assert.deepEqual(await child.exited, [0, null]);
  const { findings, main } = h.view(trace, '--own-time');
  assert.ok(main.turns > 0);
  return findings.filter(({ kind }) => kind !== 'descheduled');
}

/** Tests each row whose programs are under this folder. */
function testPairs(folder) {
  describe('advice', { concurrency: 2 }, () => {
    for (const row of rows().filter((each) => each.folder?.startsWith(folder))) {
      it(`${row.name}: the advice comes before its fix, and no finding after`, async () => {
        const before = await findingsOf(row, 'before');
        assert.ok(before.some(({ advice }) => advice === row.advice), JSON.stringify(before, null, 1));
        assert.deepEqual(await findingsOf(row, 'after'), []);
      });
    }
  });
}

module.exports = { testPairs };

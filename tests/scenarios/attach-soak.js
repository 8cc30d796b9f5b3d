// Attaches and detaches many times under load: to one server, and then once each to fresh ones,
// with a uvscope killed on its way in before every other.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const h = require('../support/harness');
const a = require('./attach-support');

const rounds = Number(process.argv[2] ?? 500);
const residentKb = (pid) => Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

async function underLoad(body) {
  const server = await a.launch(a.nodeIn('server'));
  const stopLoad = a.load(server.first.port, rounds * 5000);
  await body(server.pid);
  const totals = await stopLoad();
  assert.deepEqual([totals.failed, server.exitCode, server.signalCode], [0, null, null]);
  await h.kill(server);
  return totals.sent;
}

async function attachAgainAndAgain(pid) {
  for (let round = 1; round <= rounds; round++) {
    await a.round(pid);
    if (round % Math.ceil(rounds / 10) === 0) {
      console.log(`round ${round}: shim maps ${a.shimMemory(pid)} KB, process holds ${residentKb(pid)} KB`);
    }
  }
}

async function main() {
  assert.ok(Number.isInteger(rounds) && rounds > 0, 'ROUNDS must be a whole number');
  console.log(`${rounds} rounds on one server: ${await underLoad(attachAgainAndAgain)} requests, none failed`);
  const pauses = [];
  let sent = 0;
  for (let round = 0; round < rounds / 10; round++) {
    sent += await underLoad(async (pid) => {
      await a.sleep(100);
      if (round % 2) {
        const doomed = a.startAttach(pid);
        await a.sleep((round * 7) % 150);
        await h.kill(doomed.tool);
      }
      pauses.push(await a.round(pid));
    });
  }
  const sorted = pauses.filter(Boolean).sort((x, y) => x - y);
  console.log(`${pauses.length} fresh servers: ${sent} requests, none failed`);
  console.log(`pause on getting in: median ${sorted[sorted.length >> 1]} ms, longest ${sorted.at(-1)} ms`);
}

a.needsPtrace();
main();

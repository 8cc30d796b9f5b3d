'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');

const source = h.script('pool.js');
const pool = (args, env) => h.record([h.node, source, ...args], { env });
const place = ({ function: name, file, line }) => [name, file, line];

test('a file call behind eight pbkdf2 calls shows its true wait, and who submitted each', () => {
  const { self, pool: measured, findings } = pool(['behindHashes']);
  const stat = h.kindOf(measured, 'fs.stat');
  h.near(stat.wait_ms.max + stat.run_ms.max + stat.delivery_ms.max, self.took, 15, 'its life');
  assert.ok(stat.wait_ms.max > 0.8 * self.took);
  const starved = measured.starved.find(({ kind }) => kind === 'fs.stat');
  assert.deepEqual([starved.reason, starved.subject], ['workers-busy', source]);
  assert.deepEqual([starved.behind[0].kind, starved.behind[0].share], ['crypto.pbkdf2', 1]);
  assert.deepEqual(place(starved.site), ['readConfig', source, h.lineOf(source, 'the victim')]);
  assert.deepEqual(place(starved.behind[0].site), ['hashPasswords', source, h.lineOf(source, 'the hogs')]);
  assert.match(findings.find(({ kind }) => kind === 'pool-starvation').summary, /fs\.stat/);
});

test('the site of long jobs is not taken from short ones of their kind', () => {
  assert.equal(pool(['mixedHashes']).pool.starved[0].behind[0].site.function, 'slowOnes');
});

test('N file calls are exactly N jobs', () => {
  for (const count of [1, 5000]) {
    const measured = pool(['stats', String(count)]).pool;
    assert.deepEqual([measured.jobs, h.kindOf(measured, 'fs.stat').jobs], [count, count]);
  }
});

test('jobs have their real names', () => {
  const { kinds } = pool(['kinds', h.program('sample.node')]).pool;
  assert.deepEqual(kinds.map(({ kind }) => kind).sort(), [
    'addon:sample', 'crypto.generateKeyPair', 'crypto.pbkdf2', 'crypto.randomBytes', 'crypto.scrypt',
    'dns.lookup', 'dns.lookupService', 'fs.close', 'fs.open', 'fs.read', 'fs.scandir', 'zlib',
  ]);
});

test('look-ups that queue while workers idle are at the slow-I/O cap', () => {
  const { self, pool: measured, findings } = pool(['lookUps'], {
    LD_PRELOAD: h.program('libslow_resolver.so'),
  });
  const [starved] = measured.starved;
  assert.deepEqual([starved.kind, starved.reason], ['dns.lookup', 'slow-io-cap']);
  assert.equal(starved.subject, 'last.localhost');
  h.near(starved.wait_ms, self.took - 150, 40, 'wait');
  assert.match(findings.find(({ kind }) => kind === 'pool-starvation').advice, /half of the pool/);
  assert.equal(measured.recommended_size, 13);
});

test('four opens of FIFOs are a stuck pool, also after SIGKILL', async () => {
  const folder = h.scratch();
  const fifos = ['a', 'b', 'c', 'd'].map((name) => path.join(folder, name));
  assert.equal(h.run(['mkfifo', ...fifos]).status, 0);
  const { child, trace } = await h.preload([h.node, source, 'stuck', ...fifos]);
  await sleep(1400);
  await h.kill(child);
  const { pool: measured, findings } = h.view(trace);
  assert.deepEqual([findings[0].kind, findings[0].severity], ['pool-stuck', 'critical']);
  assert.equal(findings[0].culprit.function, 'openAll');
  assert.deepEqual(
    measured.unfinished.map(({ kind, state, subject }) => [kind, state, subject]),
    [...fifos.map((fifo) => ['fs.open', 'running', fifo]), ...Array(100).fill(['fs.stat', 'queued', source])],
  );
  assert.ok(measured.unfinished.every(({ age_ms: age }) => age > 1100));
});

async function killedLater(args, env) {
  const { child, trace } = await h.preload(h.urgent([h.node, source, ...args]), { env });
  await sleep(1800);
  await h.kill(child);
  const result = h.view(trace, '--own-time');
  return { ...result, findings: result.findings.filter(({ kind }) => kind.startsWith('pool')) };
}

test('a job that sleeps to the end is one to watch, and one that computes is not stuck', async () => {
  const fifo = path.join(h.scratch(), 'fifo');
  assert.equal(h.run(['mkfifo', fifo]).status, 0);
  const [asleep, alone, withQueue] = await Promise.all([
    killedLater(['neverEnding', fifo]),
    killedLater(['computing', '1']),
    killedLater(['computing', '2'], { UV_THREADPOOL_SIZE: '1' }),
  ]);
  assert.deepEqual(asleep.findings.map(({ kind, severity }) => [kind, severity]), [['pool-stuck', 'watch']]);
  assert.deepEqual(place(asleep.findings[0].culprit), ['openLog', source, h.lineOf(source, 'never ends')]);
  assert.match(asleep.findings[0].summary, /1 of 4 workers .* fs\.open of .*fifo, from openLog/);
  assert.ok(alone.pool.unfinished[0].age_ms > 1000);
  assert.deepEqual(alone.findings, []);
  assert.deepEqual(withQueue.findings.map(({ kind, severity }) => [kind, severity]), [['pool-starvation', 'critical']]);
});

test('a size that was set too late is pointed out, and one set in time is not', () => {
  const details = ({ findings }) => findings.find(({ kind }) => kind === 'pool-starvation').details.join('\n');
  const late = pool(['lateSize']);
  assert.equal(late.pool.size, 4);
  assert.match(details(late), /UV_THREADPOOL_SIZE was set to 64 too late: .* with 4 workers/);
  assert.doesNotMatch(details(pool(['mixedHashes'], { UV_THREADPOOL_SIZE: '2' })), /too late/);
});

// A production build of Next.js, in which the user's code and Next's own share minified chunks.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { after, before, test } = require('node:test');
const h = require('../../support/harness');

const next = 'node_modules/next/dist/bin/next';
const options = { cwd: __dirname, env: { NEXT_TELEMETRY_DISABLED: '1' } };
const removeBuild = () => fs.rmSync(path.join(__dirname, '.next'), { recursive: true, force: true });

before(() => {
  const { status, stderr } = h.run([h.node, next, 'build'], options);
  assert.equal(status, 0, stderr);
});
after(removeBuild);

/** Next loads its routes after it has begun to listen, so the window opens once it has answered. */
async function serve(counts) {
  const trace = path.join(h.scratch(), 'trace');
  const started = performance.now();
  const command = ['env', `LD_PRELOAD=${h.shim}`, `UVSCOPE_DIR=${trace}`, h.node, next, 'start', '-H', '127.0.0.1', '-p', '0'];
  const child = h.start(h.urgent(command), options);
  let output = '';
  while (!/http:\/\/127\.0\.0\.1:\d+\s/.test(output)) output += await h.nextOutput(child);
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(output);
  const order = async (count) => assert.equal((await (await fetch(`${url}/orders?count=${count}`)).json()).unique, count);
  for (let i = 0; i < 20; i++) await order(10);
  const from = `${Math.ceil(performance.now() - started)}ms`;
  await new Promise((resolve) => setTimeout(resolve, 300));
  for (const count of counts) await order(count);
  await h.kill(child, 'SIGTERM');
  return { whole: h.view(trace, '--own-time'), serving: h.view(trace, '--own-time', '--from', from) };
}

const isOwn = ({ file }) => ['app', 'lib'].some((folder) => file.startsWith(path.join(__dirname, folder)));

test("a healthy app has no finding, and none of Next's start-up is the user's", async () => {
  const { whole, serving } = await serve(Array(100).fill(100));
  assert.deepEqual(serving.findings, []);
  const scripts = whole.main.stalls.flatMap(({ stack }) => stack ?? []).filter(({ native, file }) => !native && file?.startsWith('/'));
  assert.ok(scripts.some((frame) => frame.package === 'next'));
  assert.deepEqual(scripts.filter((frame) => !frame.package && !isOwn(frame)), []);
});

test('a stall has its true function, file and line, also once the build is gone', async () => {
  const { whole, serving } = await serve([30_000]);
  const file = path.join(__dirname, 'lib/orders.mjs');
  const { culprit, stack, request } = h.onlyStall(serving.main);
  assert.deepEqual(request, { method: 'GET', route: '/orders' });
  assert.deepEqual([culprit.function, culprit.file, culprit.line], ['dedupe', file, h.lineOf(file, 'the hot line')]);
  const users = stack.filter((frame) => !frame.native && !frame.package && !frame.file.startsWith('node:'));
  assert.deepEqual(users.map((frame) => path.relative(__dirname, frame.file)), ['lib/orders.mjs', 'app/orders/route.mjs']);
  removeBuild();
  assert.deepEqual(h.view(serving.trace, '--own-time').main.stalls, whole.main.stalls);
});

'use strict';
const assert = require('node:assert/strict');
const { afterEach, test } = require('node:test');
const h = require('../support/harness');
const a = require('./attach-support');

a.needsPtrace();
afterEach(a.endAll);

for (const [way, env] of [['with ptrace', {}], ['to a dormant shim', { ...a.preloading(h.shim), UVSCOPE_START: 'off' }]]) {
  test(`after attaching ${way}, the size is that of the pool and not of the variable`, async () => {
    const child = await a.launch([h.node, h.script('pool.js'), 'lateSize'], { env: { ...env, UV_THREADPOOL_SIZE: '3' } });
    const attachment = await a.attach(child.pid);
    child.stdin.end();
    const { pool, findings } = await attachment.stop(0);
    assert.equal(pool.size, 3);
    assert.match(findings.find(({ kind }) => kind === 'pool-starvation').details.join('\n'), /set to 64 too late/);
  });
}

test('where libuv may be stripped, the size is right or unknown', async () => {
  async function sizeAfter(later) {
    const child = await a.launch([h.program('pool'), 'late-size'], { env: { UV_THREADPOOL_SIZE: '3', LATER_SIZE: later } });
    const attachment = await a.attach(child.pid);
    child.stdin.end('go');
    return (await attachment.stop(0)).pool.size;
  }
  const [same, ...changed] = await Promise.all(['3', '2', '64'].map(sizeAfter));
  assert.equal(same, 3);
  for (const size of changed) assert.ok([3, null].includes(size), `the size is ${size}`);
});

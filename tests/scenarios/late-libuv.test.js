// A host that loads libuv only once it runs.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const h = require('../support/harness');

h.needs('lua5.1');

test('a libuv that arrives by dlopen is traced: lua-luv', () => {
  const code = `local uv = require('luv')
    uv.new_timer():start(10, 0, function()
      local start = uv.hrtime(); uv.sleep(200)
      print('{"blocked": ' .. (uv.hrtime() - start) / 1e6 .. '}')
      for _ = 1, 10 do uv.fs_stat('/', function() end) end
    end)
    uv.run()`;
  const { self, main, pool, process } = h.record(['lua5.1', '-e', code], { env: { UV_USE_IO_URING: '0' } });
  assert.equal(h.onlyStall(main).phase, 'timers');
  h.covers(h.onlyStall(main).duration_ms, self.blocked);
  assert.deepEqual([pool.jobs, process.unmeasured], [10, []]);
});

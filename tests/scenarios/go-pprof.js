// Go's own pprof against `uvscope metrics`. `./dev pprof` runs it, as Go is a large download.
'use strict';
const assert = require('node:assert/strict');
const { text } = require('node:stream/consumers');
const { test } = require('node:test');
const h = require('../support/harness');
const { exporter, subject } = require('../support/live');

h.needs('go');

test('go tool pprof fetches the profile, and finds the function, its line and its route', async (t) => {
  const app = await subject();
  const { url } = await exporter(t, app.trace);
  const address = new URL('/debug/pprof/profile?seconds=3', url).href;
  const pprof = h.start(['go', 'tool', 'pprof', '-top', '-cum', '-lines', '-tagfocus', 'route=/orders', address], {
    env: { PPROF_TMPDIR: h.scratch() },
  });
  const printed = text(pprof.stdout);
  while (pprof.exitCode === null) await app.ask('serve', 100);
  assert.equal(pprof.exitCode, 0);
  assert.match(await printed, /^Type: busy\n.*Duration: 3(\.\d+)?s/s);
  const line = h.lineOf(h.script('live.js'), '    compute(ms);');
  assert.match(await printed, new RegExp(`(\\d{3}|[5-9]\\d)(\\.\\d+)?%  \\S+ .*live\\.js:${line}\\n`));
  await app.end();
});

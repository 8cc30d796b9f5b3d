// The memory of `uvscope metrics` while a program restarts again and again.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');
const { digits, row } = require('./measure');

const COUNT = 10_000;
const BATCH = 100;

async function restarts() {
  const trace = h.scratch();
  const metrics = h.start([h.uvscopePath, 'metrics', trace, '--listen', '0'], { stdio: ['ignore', 'pipe', 'ignore'] });
  const [url] = /http:\S+/.exec(await h.nextOutput(metrics));
  const batch = `for i in $(seq ${BATCH}); do LD_PRELOAD="$1" UVSCOPE_DIR="$2" "$0" turns 10 >/dev/null || exit; done`;
  for (let done = BATCH; done <= COUNT; done += BATCH) {
    const program = h.start(['sh', '-c', batch, `${h.build}/bench/bench_loop`, h.shim, trace]);
    assert.deepEqual(await program.exited, [0, null]);
    if (done % (COUNT / 5)) continue;
    await sleep(4000); // a process is remembered for a few seconds after its end
    const start = performance.now();
    const series = (await (await fetch(url)).text()).match(/^\w/gm).length;
    const scrape = performance.now() - start;
    const kilobytes = /RssAnon:\s*(\d+)/.exec(fs.readFileSync(`/proc/${metrics.pid}/status`, 'utf8'))[1];
    row(`metrics after ${done} restarts`, `${digits(kilobytes / 1024)} MB, ${series} series, a scrape in ${digits(scrape)} ms`);
  }
  await h.kill(metrics, 'SIGTERM');
}

module.exports = { restarts };

// A helper that several services share. It is quick for a few items and slow for many.
'use strict';

/** Works for a fixed CPU time, 1 ms an item, so that tests know its cost on any machine. */
function bestPrice(items) {
  const start = process.cpuUsage();
  let best = 0;
  for (let used = 0; used < items * 1000; ) {
    for (let offer = 0; offer < 100_000; offer++) best = (best * 31 + offer) % 1009; // the slow line
    const { user, system } = process.cpuUsage(start);
    used = user + system;
  }
  return best;
}

module.exports = { bestPrice };

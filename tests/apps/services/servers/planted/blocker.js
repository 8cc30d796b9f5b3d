'use strict';
const vm = require('node:vm');

/** A function of this name that makes garbage for 70 ms of CPU time, so that objects move under the sampler. */
const blocker = (name) => vm.runInThisContext(`(function ${name}(result) {
  const start = process.cpuUsage();
  for (let used = 0, rows; used < 70_000; ) {
    for (let id = 0; id < 5000; id++) rows = [{ id, name: 'row ' + id }, rows?.[0]];
    const { user, system } = process.cpuUsage(start);
    used = user + system;
  }
  return result;
})`, `/app/${name}.js`);

/** Gives a blocker for whatever name is asked of it. */
module.exports = new Proxy({}, { get: (known, name) => (known[name] ??= blocker(name)) });

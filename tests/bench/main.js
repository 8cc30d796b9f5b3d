// Runs the benchmarks named as arguments, or all of them. docs/performance.md explains each.
'use strict';
const os = require('node:os');

const usual = { ...require('./host'), ...require('./servers').benchmarks, ...require('./analyzer') };
const benchmarks = { ...usual, ...require('./profile'), ...require('./gate'), ...require('./restarts') };

async function main(names) {
  if (names.some((name) => !(name in benchmarks))) {
    console.error(`The benchmarks are: ${Object.keys(benchmarks).join(', ')}`);
    process.exit(2);
  }
  console.log(`${os.cpus().length} × ${os.cpus()[0].model}, Node ${process.version}; median (95% interval)`);
  for (const name of names.length ? names : Object.keys(usual)) await benchmarks[name]();
}

main(process.argv.slice(2));

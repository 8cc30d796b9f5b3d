// Prints how often the gate is right under each test runner. `./dev flake` runs it.
'use strict';
const { parseArgs } = require('node:util');
const h = require('../../support/harness');
const { trial } = require('./judge');
const { names } = require('./projects');

const { values, positionals } = parseArgs({
  options: { quiet: { type: 'string', default: '100' }, hogs: { type: 'string', default: '20' }, first: { type: 'string', default: '0' } },
  allowPositionals: true,
});
const [quiet, crowded, first] = [values.quiet, values.hogs, values.first].map(Number);
if (![quiet, crowded, first].every((count) => count >= 0) || positionals.some((name) => !names.includes(name))) {
  console.error(`Usage: ./dev flake [--quiet RUNS] [--hogs RUNS] [--first VARIANT] [${names.join(' | ')}]...`);
  process.exit(2);
}

// A hog ends when its input does, and so cannot outlive this program.
const HOG = 'process.stdin.on("end", process.exit).resume(); console.log(); (function spin() { for (const end = Date.now() + 50; Date.now() < end; ); setImmediate(spin); })()';

/** "99 of 100", and the range of the longest stalls. Each wrong answer is printed on stderr. */
function cell(name, runs, isPlanted) {
  const trials = Array.from({ length: runs }, (_, i) => trial(name, first + i, isPlanted));
  const wrong = trials.filter(({ isRight }) => !isRight);
  for (const { title, verdict } of wrong) console.error(`WRONG: ${title}, ${isPlanted ? 'planted' : 'healthy'}\n${verdict.printed}`);
  if (wrong.length) process.exitCode = 1;
  const stalls = trials.map(({ verdict }) => Math.round(verdict.checks.at(-1).value));
  return runs ? `${runs - wrong.length} of ${runs} (${Math.min(...stalls)} to ${Math.max(...stalls)} ms)` : 'not run';
}

async function besideHogs(work) {
  const hogs = Array.from({ length: crowded ? 4 : 0 }, () => h.start([process.execPath, '-e', HOG]));
  await Promise.all(hogs.map(h.nextOutput));
  const result = work();
  await Promise.all(hogs.map((hog) => h.kill(hog)));
  return result;
}

async function main() {
  console.log('| Runner | Healthy passes | Planted fails at its line | Healthy, beside hogs | Planted, beside hogs |\n|---|---|---|---|---|');
  for (const name of positionals.length ? positionals : names) {
    const both = (runs) => [false, true].map((isPlanted) => cell(name, runs, isPlanted));
    console.log(`| ${[name, ...both(quiet), ...(await besideHogs(() => both(crowded)))].join(' | ')} |`);
  }
}

main();

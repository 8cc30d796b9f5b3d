// The command behind `./dev generate`. It prints its shares as Markdown, for docs/accuracy.md.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { parseArgs } = require('node:util');
const h = require('../support/harness');
const { describe, dimensionsOf, planOf } = require('./plan');
const { nodesOnHand, runPlans } = require('./run');
const { sourceOf } = require('./source');

const USAGE = 'Usage: ./dev generate [COUNT] [FIRST_SEED] | --seed SEED[,SEED…] | --print SEED';
const OUTCOMES = ['right', 'unknown', 'wrong'];
const keptRoot = path.join(h.build, 'generated');

/** Keeps the program, its trace and its marks: a fault of timing may not come again. */
function keep(result) {
  const folder = path.join(keptRoot, String(result.plan.seed));
  fs.rmSync(folder, { recursive: true, force: true });
  fs.cpSync(result.folder, folder, { recursive: true });
  fs.writeFileSync(path.join(folder, 'run.json'), JSON.stringify(result, null, 1));
}

function printRow(label, results) {
  const shares = OUTCOMES.map((outcome) => results.filter((result) => result.outcome === outcome).length / results.length);
  console.log(`| ${label} | ${results.length} | ${shares.map((share) => `${(100 * share).toFixed(2)}%`).join(' | ')} |`);
}

function printShares(results) {
  console.log('\n| Programs | Runs | Right | Unknown | Wrong |\n|---|---|---|---|---|');
  for (const dimension of Object.keys(results[0].dimensions)) {
    for (const value of [...new Set(results.map(({ dimensions }) => dimensions[dimension]))].sort()) {
      printRow(`${dimension}: ${value}`, results.filter(({ dimensions }) => dimensions[dimension] === value));
    }
  }
  printRow('**All**', results);
}

function printSeeds(results) {
  for (const outcome of ['not run', 'unknown', 'wrong']) {
    const seeds = results.filter((result) => result.outcome === outcome).map(({ seed }) => seed);
    if (seeds.length > 0) console.log(`\n${outcome} (${seeds.length}): ${seeds.sort((a, b) => a - b)}`);
  }
}

async function generate(plans, keepsAll) {
  const results = [];
  await runPlans(plans, (result) => {
    const { plan, outcome, reasons } = result;
    results.push({ seed: plan.seed, dimensions: dimensionsOf(plan), outcome });
    if (outcome === 'right' && !keepsAll) return;
    console.log([`${outcome}: ${describe(plan)}`, ...reasons].join('\n    '));
    keep(result);
  });
  const ran = results.filter(({ outcome }) => outcome !== 'not run');
  if (ran.length > 0 && !keepsAll) printShares(ran);
  printSeeds(results);
  console.log(`\nThat took ${process.uptime().toFixed(0)} s. The runs listed are kept in ${keptRoot}.`);
  process.exitCode = ran.length > 0 && ran.every(({ outcome }) => outcome !== 'wrong') ? 0 : 1;
}

function main() {
  const { values, positionals } = parseArgs({ options: { seed: { type: 'string' }, print: { type: 'string' } }, allowPositionals: true });
  const [count = 200, first = 1] = positionals.map(Number);
  const named = (values.print ?? values.seed)?.split(',').map(Number);
  if (![count, first, ...(named ?? [])].every(Number.isInteger)) throw new Error(USAGE);
  const nodes = nodesOnHand();
  const plans = (named ?? Array.from({ length: count }, (_, index) => first + index)).map((seed) => planOf(seed, nodes));
  if (!values.print) return generate(plans, Boolean(named));
  for (const plan of plans) console.log(`${sourceOf(plan).text}// ${describe(plan)}`);
}

process.on('SIGINT', () => process.exit(130)); // so that programs and rivals are ended
main();

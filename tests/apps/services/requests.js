// The command behind `./dev requests`. It prints its figures as Markdown, for docs/requests.md.
'use strict';
const { nodesOnHand } = require('../../generator/run');
const { APPS, compile, isWrong, plant } = require('./planted');

const BATCH = 50; // a report lists only so many stalls
const TARGET = 0.95;

async function plantAll(node, count) {
  const apps = Object.keys(APPS).filter((app) => parseInt(node.version.slice(1)) >= (APPS[app].oldestNode ?? 0));
  const results = [];
  for (const [index, app] of apps.entries()) {
    for (let left = Math.floor((count + index) / apps.length); left > 0; left -= BATCH) {
      results.push(...(await plant(app, Math.min(left, BATCH), node.file)).map((result) => ({ app, ...result })));
    }
  }
  return { apps, results };
}

async function main() {
  const count = Number(process.argv[2] ?? 1000);
  const only = process.argv.slice(3);
  const nodes = nodesOnHand().filter(({ version }) => only.length === 0 || only.some((major) => version.startsWith(`v${major}.`)));
  if (!Number.isInteger(count) || count < 10 || nodes.length === 0) throw new Error('Usage: ./dev requests [COUNT] [NODE_MAJOR…]');
  compile();
  console.log('| Node | Apps | Stalls | Name their request | Name another |\n|---|---|---|---|---|');
  for (const node of nodes) {
    const { apps, results } = await plantAll(node, count);
    const served = results.filter(({ expected }) => expected);
    const share = served.filter(({ expected, named }) => named === expected).length / served.length;
    const wrong = results.filter(isWrong).length;
    console.log(`| ${node.version} | ${apps.join(', ')} | ${results.length} | ${(100 * share).toFixed(1)}% | ${wrong} |`);
    for (const { app, name, expected, named } of results) if (named !== expected) console.error(`  ${app} ${name}: ${named ?? 'none'}`);
    if (share < TARGET || wrong > 0) process.exitCode = 1;
  }
}

process.on('SIGINT', () => process.exit(130)); // so that the services are ended
main();

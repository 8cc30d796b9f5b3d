// How right the profile of busy time is. These run only when they are named.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const h = require('../support/harness');
const { digits, roundCount, row } = require('./measure');
const { loaded } = require('./servers');

const points = (share) => digits(100 * share);

function shares() {
  for (const scenario of ['mixed', 'resting', 'heads', 'periodic', 'sleeping']) {
    const errors = Array.from({ length: roundCount(5) }, () => {
      const { main, self } = h.record([h.node, h.script('busy.js'), scenario, '5']);
      const totalOf = (name) => main.profile.functions.find((entry) => entry.function === name)?.total ?? 0;
      return Math.max(...Object.entries(self).map(([name, share]) => Math.abs(totalOf(name) - share)));
    }).sort((a, b) => a - b);
    row(`${scenario}: the largest error in a run`, `${points(errors[errors.length >> 1])} points; at worst ${points(errors.at(-1))}`);
  }
}

/** Each named function's share of V8's busy samples, with what it calls. */
function totalsOf({ nodes, samples, timeDeltas }) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const node of nodes) for (const child of node.children ?? []) byId.get(child).parent = node;
  const totals = new Map();
  let busy = 0;
  samples.forEach((id, i) => {
    const names = new Set();
    for (let node = byId.get(id); node; node = node.parent) names.add(node.callFrame.functionName);
    if (names.has('(idle)') || names.has('executeUserEntryPoint')) return;
    busy += timeDeltas[i];
    for (const name of names) totals.set(name, (totals.get(name) ?? 0) + timeDeltas[i]);
  });
  return (name) => (totals.get(name) ?? 0) / busy;
}

// Both sample the same run.
async function cpuProf() {
  const cwd = h.scratch();
  const server = await loaded('react', { pace: 'default', flags: ['--cpu-prof', '--cpu-prof-name=v8.json'], cwd });
  for (const start = performance.now(); performance.now() - start < 10_000; ) await server.turn({ requests: 2000 });
  await server.end();
  const theirs = totalsOf(JSON.parse(fs.readFileSync(path.join(cwd, 'v8.json'), 'utf8')));
  const { functions } = h.view(server.trace).main.profile;
  const named = functions.filter((entry) => !entry.function.startsWith('(') && entry.total >= 0.03);
  let largest = 0;
  for (const { function: name, total } of named.sort((a, b) => b.total - a.total)) {
    row(`  ${name}`, `${points(total)}%, and by --cpu-prof ${points(theirs(name))}%`);
    largest = Math.max(largest, Math.abs(total - theirs(name)));
  }
  row('the largest difference from --cpu-prof', `${points(largest)} points`);
}

module.exports = { shares, 'cpu-prof': cpuProf };

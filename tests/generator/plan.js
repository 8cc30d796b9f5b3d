// Turns a seed into the plan of a program: where it blocks, on what, in which setting, and how it ends.
'use strict';
const { createHash } = require('node:crypto');

/** `phase` is where libuv runs the place's callback. A dead loop is in no particular one. */
const PLACES = {
  timer: { phase: 'timers' },
  immediate: { phase: 'check' },
  'file callback': { phase: 'poll' },
  'failed connection': { phase: 'pending' },
  'closed socket': { phase: 'close' },
  'after await': { phase: 'timers' },
  beforeExit: { isDead: true },
  'after WebAssembly.compile': { isDead: true },
  'exit handler, natural end': { phase: 'shutdown' },
  'exit handler, process.exit': { phase: 'shutdown' },
  'job Worker': { worker: 'job' },
  'Worker with a socket': { worker: 'socket', phase: 'poll' },
};

const BLOCKS = {
  computing: ['arithmetic', 'allocation'],
  'built-in': ['JSON.parse', 'JSON.stringify', 'RegExp', 'sort', 'pbkdf2Sync', 'deflateSync'],
  wait: ['Atomics.wait', 'execFileSync'],
  flood: ['nextTick', 'promises'],
  nothing: ['nothing'],
};

const SETTINGS = ['quiet', 'crowded', 'quota', 'setuid', 'filtered'];
const ENDINGS = ['natural', 'process.exit', 'error', 'SIGTERM', 'SIGKILL'];

const isSignal = (ending) => ending.startsWith('SIG');

/** Each choice has its own hash, so a new value in one dimension leaves a seed's others as they were. */
const chooser = (seed) => (dimension, values) =>
  values[createHash('sha256').update(`${seed} ${dimension}`).digest().readUInt32BE() % values.length];

function planOf(seed, nodes) {
  const choose = chooser(seed);
  const where = choose('where', Object.keys(PLACES));
  const place = PLACES[where];
  // No tick or timer follows an exit handler: it cannot flood, and only a block can delay its signal.
  const isLast = place.phase === 'shutdown';
  const what = choose('what', Object.keys(BLOCKS).filter((kind) => !(isLast && kind === 'flood')));
  const how = choose('how', BLOCKS[what]);
  const isEmpty = what === 'nothing';
  const ending = choose('ending', ENDINGS.filter((end) => !(isLast && isEmpty && isSignal(end))));
  const endsMidway = !isEmpty && ending !== 'natural' && (choose('midway', [false, true]) || (isLast && isSignal(ending)));
  return {
    seed, where, what, how, ending, endsMidway, ...place,
    blocks: !isEmpty && !(place.worker === 'job' && how === 'Atomics.wait'),
    // The block is still going when something else ends the process.
    goesOn: endsMidway && (isSignal(ending) || Boolean(place.worker)),
    blockMs: choose('length', [80, 90, 100, 110, 120]),
    setting: choose('setting', SETTINGS),
    cores: choose('cores', [0.3, 0.5]),
    rivals: choose('rivals', [1, 2]),
    node: choose('node', nodes),
  };
}

/** The plan's value in each dimension that results are divided by. */
const dimensionsOf = (plan) => ({
  where: plan.where,
  what: plan.what,
  setting: plan.setting,
  ending: plan.endsMidway ? `${plan.ending}, midway` : plan.ending,
  node: plan.node.version,
});

const describe = (plan) => `seed ${plan.seed} (${Object.values({ ...dimensionsOf(plan), what: plan.how }).join('; ')})`;

module.exports = { describe, dimensionsOf, isSignal, planOf };

// Writes the program of a plan. Only its function `guilty` blocks.
//
// The program prints a mark, with its clocks, at each step. It writes them straight to the
// descriptor, so that they are out before any signal.
'use strict';
const { isSignal } = require('./plan');

/** How long a program that is killed lives on after what must be seen. A kill can lose 15 ms. */
const GRACE_MS = 20;

const PRELUDE = `'use strict';
const fs = require('node:fs');
const { Worker, isMainThread, parentPort } = require('node:worker_threads');
let sum = 0;

const now = () => Number(process.hrtime.bigint()) / 1e6;

function used() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function mark(name) {
  const all = used(); // also brings schedstat up to date
  const [cpu, queued] = fs.readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ').map((ns) => ns / 1e6);
  fs.writeSync(1, JSON.stringify({ name, wall: now(), cpu, queued, all }) + '\\n');
  return cpu;
}`;

const arithmetic = (steps) => `for (let i = 0; i < ${steps}; i++) sum = (sum + i * i) % 1009;`;
const ROWS = "Array.from({ length: 2000 }, (_, id) => ({ id, name: 'row ' + id }))";

/** For each kind of block, one step of it, and what start-up prepares for that. */
const STEPS = {
  arithmetic: { step: arithmetic(30000) },
  allocation: { step: "for (let i = 0; i < 5000; i++) input[i] = { id: i, name: 'row ' + i };", input: '[]' },
  'JSON.parse': { step: 'sum += JSON.parse(input).length;', input: `JSON.stringify(${ROWS})` },
  'JSON.stringify': { step: 'sum += JSON.stringify(input).length;', input: ROWS },
  RegExp: { step: 'sum += /^(a+)+$/.test(input);', input: "'a'.repeat(17) + '!'" },
  sort: { step: 'sum += input.slice().sort()[0];', input: 'new Float64Array(20000).map((_, i) => Math.sin(i))' },
  pbkdf2Sync: { step: "sum += input.pbkdf2Sync('a', 'b', 10000, 32, 'sha256')[0];", input: "require('node:crypto')" },
  deflateSync: { step: 'sum += input.deflateSync(Buffer.alloc(200000, "text")).length;', input: "require('node:zlib')" },
  'Atomics.wait': { step: 'Atomics.wait(input, 0, 0, ms);', input: 'new Int32Array(new SharedArrayBuffer(4))' },
  execFileSync: {
    step: "input.execFileSync('/bin/sleep', [String(ms / 1000)], { env: {}, stdio: 'ignore' });",
    input: "require('node:child_process')",
  },
};

/** `guilty` blocks until `clock` has gone on by `ms`, and then calls `next`. */
function guilty({ what, how }) {
  const head = 'function guilty(ms, clock, next, until = clock() + ms) {';
  if (what === 'nothing') return [head, 'next();'];
  if (what === 'wait') return [head, STEPS[how].step, 'next();'];
  if (what !== 'flood') return [head, 'while (clock() < until) {', `  ${STEPS[how].step}`, '}', 'next();'];
  if (how === 'nextTick') {
    return [head, arithmetic(10000), 'if (clock() < until) process.nextTick(guilty, ms, clock, next, until);', 'else next();'];
  }
  return [`async ${head}`, 'while (clock() < until) {', `  ${arithmetic(10000)}`, '  await null;', '}', 'next();'];
}

// With no block between them, they must stay well under the 10 ms from which a span can make a finding.
const innocent = (name, { blocks }) => [
  `function ${name}() {`,
  `for (const until = used() + ${blocks ? 4 : 0.5}; used() < until; ) ${arithmetic(2000)}`,
];

// libuv knows at once that there is no such path, and so puts off the callback to its pending phase.
const failedConnection = (listeners) =>
  `const socket = new net.Socket()${listeners};\nsetTimeout(() => socket.connect(__filename + '.absent'), 20);`;

/** How each place comes to call `work`. */
const ARRIVALS = {
  timer: 'setTimeout(work, 20);',
  immediate: 'setTimeout(() => setImmediate(work), 20);',
  'file callback': "setTimeout(() => fs.stat('/', work), 20);",
  'failed connection': failedConnection(".on('error', work)"),
  'closed socket': failedConnection(".on('error', () => {}).on('close', work)"),
  'after await': '(async function resume() {\n  await new Promise((resolve) => setTimeout(resolve, 20));\n  work();\n})();',
  beforeExit: "process.once('beforeExit', work);\nsetTimeout(() => {}, 20);",
  'after WebAssembly.compile':
    'setTimeout(async function load() {\n  await WebAssembly.compile(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0));\n  work();\n}, 20);',
  'exit handler, natural end': "process.once('exit', work);\nsetTimeout(() => {}, 20);",
  'exit handler, process.exit': "process.once('exit', work);\nsetTimeout(() => process.exit(), 20);",
  'job Worker': `if (isMainThread) setTimeout(() => worker.postMessage('job'), 20);
else parentPort.once('message', () => setTimeout(work, 20));`,
  'Worker with a socket': `if (isMainThread) {
  const socket = new net.Socket().on('error', () => {}).resume();
  worker.once('message', (port) => setTimeout(() => socket.connect(port, '127.0.0.1'), 20));
} else {
  const server = net.createServer((socket) => {
    setImmediate(() => server.close() && socket.destroy());
    work();
  });
  server.listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));
}`,
};

function end({ ending }) {
  if (isSignal(ending)) return ['function end() {', "mark('killed');", `process.kill(-process.pid, '${ending}');`]; // as from outside
  const statement = { natural: '', 'process.exit': 'process.exit(3);', error: "throw new Error('planned');" }[ending];
  return ['function end() {', "if (!isMainThread) return parentPort.postMessage('end');", statement];
}

/** What follows the timed part of the block. */
function sequel(plan) {
  const { ending, endsMidway, goesOn } = plan;
  if (goesOn && isSignal(ending)) return [`guilty(${GRACE_MS}, now, end);`];
  if (goesOn) return ['end();', 'guilty(300, now, () => {});'];
  if (endsMidway) return ['end();'];
  const after = ['innocentAfter();', "mark('after');"];
  if (plan.phase === 'shutdown') return [...after, 'end();'];
  if (plan.isDead && ending === 'natural') return after;
  return [...after, `setTimeout(end, ${GRACE_MS});`];
}

// `used` is cheap to read, but also counts V8's other threads. So the thread's own clock has the last word.
const work = (plan) => [
  'function work() {', "mark('before');", 'innocentBefore();', "const begun = mark('begun');",
  `guilty(${plan.blockMs}, used, function next() {`,
  `  const left = begun + ${plan.blockMs} - mark('blocked');`,
  !['wait', 'nothing'].includes(plan.what) && '  if (left > 5) return guilty(left, used, next);',
  ...sequel(plan).map((line) => `  ${line}`), '});',
];

const startUp = ({ how, setting, where, worker }) => [
  ARRIVALS[where].includes('net.') && "const net = require('node:net');",
  STEPS[how]?.input && `const input = ${STEPS[how].input};`,
  setting === 'setuid' && 'if (isMainThread) process.setuid(65534);',
  worker && "const worker = isMainThread && new Worker(__filename).on('message', (text) => text === 'end' && end());",
  ARRIVALS[where],
  "mark('ready');",
];

/** The program's text, and the first and last line of `guilty` in it. */
function sourceOf(plan) {
  const define = ([head, ...body]) => [head, ...body.filter(Boolean).map((line) => `  ${line}`), '}'].join('\n');
  const functions = [guilty(plan), innocent('innocentBefore', plan), innocent('innocentAfter', plan), work(plan), end(plan)];
  const text = [PRELUDE, ...functions.map(define), startUp(plan).filter(Boolean).join('\n')].join('\n\n');
  const first = PRELUDE.split('\n').length + 2;
  return { text: `${text}\n`, guiltyLines: [first, first + functions[0].length] };
}

module.exports = { sourceOf };

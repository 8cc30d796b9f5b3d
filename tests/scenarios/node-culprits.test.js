'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../support/harness');

const source = h.script('culprits.js');
const command = (...args) => [h.node, '--expose-gc', source, ...args];
const longest = ({ main }) => main.stalls.find(({ phase }) => phase !== 'startup');
const kinds = ({ findings }) => findings.map(({ kind }) => kind);

// On a busy machine any stall can be mostly time off the CPU, and then rightly blames nobody. So
// tests of blame look at the programs' own time.
const ownTime = (trace) => h.view(trace, '--own-time');
const recordOwn = (words, options) => h.record(h.urgent(words), { ...options, report: ['--own-time'] });
const record = (...args) => recordOwn(command(...args));

function blames(stall, cause, name, lineText) {
  const { culprit } = stall;
  assert.deepEqual([stall.cause, culprit?.function, culprit?.file], [cause, name, source], JSON.stringify(stall));
  if (lineText) assert.equal(culprit.line, h.lineOf(source, lineText));
  assert.ok(stall.stack.some((frame) => frame.function === name));
}

function makeFifo() {
  const fifo = path.join(h.scratch(), 'fifo');
  assert.equal(h.run(['mkfifo', fifo]).status, 0);
  return fifo;
}

for (const [scenario, cause, name, lineText] of [
  ['hotLoop', 'cpu', 'guiltyLoop', 'the hot line'],
  ['regex', 'cpu', 'guiltyRegex'],
  ['inlined', 'cpu', 'guiltyInlined'],
  ['parse', 'cpu', 'guiltyParse', 'the parse'],
  ['afterAwait', 'cpu', 'guiltyLoop'],
  ['execSync', 'sync-wait', 'guiltyExec', 'the child'],
  ['atomics', 'sync-wait', 'guiltyWait'],
  ['atomicsWhenBusy', 'sync-wait', 'guiltyWait'],
  ['ticks', 'microtasks', 'guiltyTick'],
  ['awaits', 'microtasks', 'guiltyAwaits'],
  ['promiseCallbacks', 'callbacks', 'guiltyChunk'],
  ['callbacks', 'callbacks', 'guiltyChunk'],
  ['asyncTimers', 'callbacks', 'guiltyChunk'],
  ['asyncTimerLists', 'callbacks', 'guiltyChunk'],
  ['asyncImmediates', 'callbacks', 'guiltyChunk'],
  ['tickingTimers', 'callbacks', 'guiltyChunk'],
  ['warmTickingTimers', 'callbacks', 'guiltyChunk'],
  ['warmTickingImmediates', 'callbacks', 'guiltyChunk'],
  ['asyncRequests', 'callbacks', 'guiltyChunk'],
  ['messages', 'callbacks', 'guiltyChunk'],
  ['asyncMessages', 'callbacks', 'guiltyChunk'],
  ['ticksAmongTimers', 'microtasks', 'guiltyTick'],
  ['warmTicksAmongTimers', 'microtasks', 'guiltyTick'],
  ['warmTicksAmongImmediates', 'microtasks', 'guiltyTick'],
  ['awaitsAmongImmediates', 'microtasks', 'guiltyAwaits'],
  ['awaitsInRequest', 'microtasks', 'guiltyAwaits'],
  ['longInScopes', 'cpu', 'guiltyChunk'],
  ['longInScopesAfterRead', 'cpu', 'guiltyChunk'],
  ['longMessage', 'cpu', 'guiltyChurn'],
  ['longAfterAwaitAmongTimers', 'cpu', 'guiltyChurn'],
]) {
  test(`${scenario}: ${cause}, in ${name}`, () => {
    const result = record(scenario);
    blames(longest(result), cause, name, lineText);
    assert.equal(result.findings[0].kind, cause === 'microtasks' ? 'starvation' : 'blocking');
    assert.match(result.findings[0].summary, RegExp(name));
    if (scenario === 'execSync') assert.match(longest(result).subject, /^(sleep|sh|dash)$/);
    if (scenario === 'parse') assert.match(result.findings[0].advice, /JSON/);
  });
}

for (const [scenario, name] of [['open', 'guiltyOpen'], ['read', 'guiltyRead']]) {
  test(`a synchronous ${scenario} of a FIFO: sync-wait, with the call and its file`, async () => {
    const fifo = makeFifo();
    const { child, trace } = await h.preload(command(scenario, fifo));
    await sleep(300);
    const fd = fs.openSync(fifo, 'w');
    if (scenario === 'read') fs.writeSync(fd, 'x');
    assert.deepEqual(await child.exited, [0, null]);
    fs.closeSync(fd);
    const stall = longest(ownTime(trace));
    blames(stall, 'sync-wait', name);
    assert.deepEqual([stall.system_call.startsWith(scenario), stall.subject], [true, fifo]);
  });
}

for (const [args, phase, cause, name] of [
  [['endlessTicks'], 'timers', 'microtasks', 'guiltyTick'],
  [['endlessTicksFirst'], 'startup', 'microtasks', 'guiltyTick'],
  [['open', makeFifo()], 'timers', 'sync-wait', 'guiltyOpen'],
]) {
  test(`${args[0]}, ended by SIGKILL: an unfinished stall with its culprit`, async () => {
    const { child, trace } = await h.preload(h.urgent(command(...args)));
    await sleep(800);
    await h.kill(child);
    const { main, findings } = ownTime(trace);
    assert.deepEqual([main.stalls[0].phase, main.stalls[0].finished], [phase, false]);
    assert.ok(h.view(trace).main.stalls[0].duration_ms >= 550);
    blames(main.stalls[0], cause, name);
    assert.match(findings[0].summary, /still blocked/);
  });
}

// The longest stall of each is not of the leading cause.
for (const [stalls, kind, cause, advice] of [
  ['compute 250 wait 200 ticks 150 wait 200', 'blocking', 'sync-wait', /Atomics.waitAsync/],
  ['wait 250 ticks 200 ticks 200 ticks 200', 'starvation', 'microtasks', /Break the chain/],
]) {
  test(`one function's stalls are one finding, led by ${cause}`, () => {
    const { trace, main, findings } = record('mixed', ...stalls.split(' '));
    const own = main.stalls.filter(({ culprit }) => culprit?.function === 'guiltyOfAll');
    assert.ok(new Set(own.map((stall) => stall.cause)).size > 1);
    const isGuilty = ({ culprit }) => culprit?.function === 'guiltyOfAll';
    assert.deepEqual(findings.filter(isGuilty).map((finding) => finding.kind), [kind], JSON.stringify(own));
    assert.match(findings.find(isGuilty).advice, advice);
    const groups = JSON.parse(h.uvscope(['report', '--json', '--own-time', trace]).stdout).culprits.filter(isGuilty);
    assert.deepEqual(groups.map((group) => [group.cause, group.stalls]), [[cause, own.length]]);
    const sum = (of) => own.reduce((total, stall) => total + of(stall), 0);
    h.near(groups[0].total_ms, sum((stall) => stall.duration_ms), 0.1, 'the total');
    for (const [name, ms] of Object.entries(groups[0].causes_ms)) h.near(ms, sum((stall) => stall.causes_ms[name]), 0.1, name);
  });
}

test('long collections of a large heap: gc, with the pause time', () => {
  const stall = longest(record('collections'));
  assert.equal(stall.cause, 'gc');
  assert.ok(stall.causes_ms.gc > 0.8 * (stall.duration_ms - stall.causes_ms.descheduled));
});

// The busy one's own time is a stall by itself, which the stop must not hide.
for (const [scenario, cause, kind, name] of [
  ['idle', 'descheduled', 'descheduled', null],
  ['busyUntilTold', 'cpu', 'blocking', 'guiltyLoop'],
]) {
  test(`SIGSTOP while ${scenario}: the stop is descheduled time, and ${name ?? 'no code'} is blamed`, async () => {
    const { child, trace } = await h.preload(command(scenario));
    await sleep(scenario === 'idle' ? 150 : 10);
    child.kill('SIGSTOP');
    const start = performance.now();
    await sleep(300);
    const stopped = performance.now() - start;
    child.kill('SIGCONT');
    await sleep(50);
    child.stdin.end();
    await child.exited;
    const result = h.view(trace);
    const stall = h.onlyStall(result.main);
    assert.deepEqual([stall.cause, stall.culprit?.function ?? null, stall.stack.length > 0], [cause, name, Boolean(name)]);
    assert.ok(stall.causes_ms.descheduled >= 0.9 * stopped, JSON.stringify(stall));
    assert.deepEqual([result.findings[0].kind, result.findings[0].culprit?.function ?? null], [kind, name]);
  });
}

test('CPU taken by other processes: descheduled, and no code is blamed', async () => {
  const pinned = (words) => ['taskset', '-c', h.firstCpu, ...words];
  const hogs = Array.from({ length: 5 }, () => h.start(pinned(['timeout', '20', 'sh', '-c', 'while :; do :; done'])));
  const result = h.record(pinned(command('littleWork')));
  const stall = longest(result);
  await Promise.all(hogs.map((hog) => h.kill(hog, 'SIGTERM')));
  assert.deepEqual([stall.cause, stall.culprit], ['descheduled', null]);
  h.near(stall.duration_ms - stall.causes_ms.descheduled, 40, 25, 'its own time');
  h.near(ownTime(result.trace).main.lag_ms.max, 40, 25, 'lag in its own time');
});

test('a blocking addon is named by its C function, file and line', () => {
  const file = path.join(h.root, 'tests/programs/other/addon.c');
  const { culprit, stack } = longest(record('addon', h.program('sample.node')));
  assert.deepEqual([culprit.function, culprit.file], ['grind', file]);
  h.near(culprit.line, h.lineOf(file, 'the hot line'), 1, 'line');
  assert.ok(stack.some((frame) => frame.file === source));
});

test('a trace names its native frames without the binary, and never by another binary', () => {
  const addon = path.join(h.scratch(), 'sample.node');
  fs.copyFileSync(h.program('sample.node'), addon);
  const { trace } = record('addon', addon);
  fs.copyFileSync(h.program('loops'), addon);
  const { culprit } = longest(ownTime(trace));
  assert.deepEqual([culprit.function, culprit.file, culprit.line], ['grind', addon, null]);
});

test("time in a dependency blames the user's frame, and names the package", () => {
  const folder = h.scratch({
    'node_modules/@acme/slow/index.js':
      'exports.crunch = () => { for (const end = Date.now() + 250; Date.now() < end; ); };',
  });
  const stall = longest(record('dependency', path.join(folder, 'node_modules/@acme/slow')));
  blames(stall, 'cpu', 'guiltyCaller');
  assert.equal(stall.package, '@acme/slow');

  // In the dependency's own callback there is no frame of the user's, and one nearby is innocent.
  const own = longest(record('besideDependency', path.join(folder, 'node_modules/@acme/slow')));
  assert.deepEqual([own.culprit.package, own.package], ['@acme/slow', '@acme/slow']);
});

test("a nameless function's lines count together", () => {
  const { culprit } = longest(record('anonymous'));
  assert.equal(culprit.function, '(later callback)');
  h.near(culprit.line, h.lineOf(source, '// nameless') + 1.5, 1.5, 'line');
});

test('with a source map, beside the script or inline, the culprit is in the original', () => {
  // Generated line 2 is line 7 of the original.
  const map = JSON.stringify({ version: 3, sources: ['../src/app.ts'], names: [], mappings: 'AAAA;AAMA' });
  const code = 'setTimeout(function hot() {\nfor (const end = Date.now() + 250; Date.now() < end; );\n}, 20);\n';
  const inline = `data:application/json;base64,${Buffer.from(map).toString('base64')}`;
  for (const url of ['app.js.map', inline]) {
    const folder = h.scratch({ 'dist/app.js': `${code}//# sourceMappingURL=${url}\n`, 'dist/app.js.map': url === inline ? '' : map });
    const { culprit } = longest(recordOwn([h.node, path.join(folder, 'dist/app.js')]));
    assert.deepEqual([culprit.function, culprit.file, culprit.line], ['hot', path.join(folder, 'src/app.ts'), 7]);
  }
});

test('a loop that is never idle is overloaded; chunks of work are no overload and no spin', () => {
  const overloaded = record('overload');
  assert.equal(overloaded.findings.find(({ kind }) => kind === 'overload').culprit.function, 'guiltyChunk');
  assert.ok(!kinds(overloaded).includes('spin'));
  assert.deepEqual(kinds(record('chunks')).filter((kind) => ['spin', 'overload'].includes(kind)), []);
});

// The delays move the spin's ends within the periods that the shim judges.
for (const delay of ['10', '110']) {
  test(`a spin counts from 1 s on, and has its true length (after ${delay} ms)`, () => {
    const { findings, self } = record('spin', '1200', delay);
    const [, seconds] = findings.find(({ kind }) => kind === 'spin').summary.match(/spun for ([\d.]+) s/);
    h.near(seconds * 1000, self.spun, 150, 'its length');
    const short = record('spin', '850', delay);
    assert.ok(!kinds(short).includes('spin') || short.self.spun > 950, JSON.stringify(short.findings));
  });
}

test("the host's own signal handlers see only its own signals, and sampling goes on", () => {
  const result = record('undisturbed');
  assert.deepEqual(result.self.seen, ['SIGURG']);
  assert.ok(result.self.slept >= 99.5);
  assert.equal(longest(result).culprit.function, 'guiltyLoop');
});

test('--cpu-prof still works', () => {
  const cwd = h.scratch();
  const result = recordOwn([h.node, '--cpu-prof', '--cpu-prof-name=out', source, 'hotLoop'], { cwd });
  const { nodes } = JSON.parse(fs.readFileSync(path.join(cwd, 'out'), 'utf8'));
  assert.ok(nodes.some(({ callFrame, hitCount }) => callFrame.functionName === 'guiltyLoop' && hitCount > 20));
  blames(longest(result), 'cpu', 'guiltyLoop');
});

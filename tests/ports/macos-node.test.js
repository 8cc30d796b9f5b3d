// Tries the shim's look-ups and its relocator on the bytes of Node for macOS, which does not run.
'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { addressOf, ask, askNumbers, assertFindsLibuv, lines, symbolsOf } = require('./macho');
const { built, crossBuild, output } = require('./support');

const node = process.env.UVSCOPE_MACOS_NODE;
const symbols = symbolsOf(node);
const numbers = (question, subjects) => askNumbers(node, 'arm64', question, subjects);
const addresses = (names) => names.map((name) => addressOf(symbols, name));

/** The names of V8 and Node that the shim itself asks for. */
const wanted = lines('llvm-strings', crossBuild('macos-arm64/lib/libuvscope.dylib')).filter((text) =>
  /^(_ZN|v8dbg_)/.test(text),
);

test('its signature lets the shim in', () => {
  const read = JSON.parse(output([built('launch_probe'), 'read', node]));
  assert.deepEqual(read, { macho: 1, cpus: 2, refuses: [0, 0, 0] });
});

test('libuv is found, and V8\'s hidden table', () => {
  assertFindsLibuv(node, 'arm64', symbols);
  // The table has three rows of one size for each bytecode.
  const [size] = numbers('size', wanted.filter((name) => name.includes('kBytecodeSizes')));
  assert.ok(size >= 3 * 150 && size <= 3 * 256, `${size}`);
});

test("every function of libuv ends where the next symbol starts", () => {
  const pairs = symbols
    .map((symbol, i) => [symbol, symbols[i + 1]])
    .filter(([{ name, type, address }, next]) => /^uv_/.test(name) && /t/i.test(type) && next.address > address);
  assert.ok(pairs.length > 300);
  assert.deepEqual(numbers('end', pairs.map(([{ address }]) => address)), pairs.map(([, next]) => next.address));
});

test('every entry that the shim patches can be moved, to a stub just above the program', () => {
  const wrapped = ['uv_run', 'uv__io_poll', 'uv_queue_work', 'uv__work_submit'];
  const ofV8 = wanted.filter((name) => /ScriptCompiler|Module8Evaluate|7Dispose|12Deinitialize/.test(name));
  const present = ofV8.filter((name) => symbols.some((symbol) => symbol.name === name));
  const filtered = [...['timer', 'idle', 'prepare', 'check'].map((kind) => `uv_${kind}_start`), 'uv_close', ...present];
  assert.ok(present.length >= 5, `${present}`);
  assert.deepEqual(numbers('wrap', wrapped), addresses(wrapped));
  assert.deepEqual(numbers('filter', filtered), addresses(filtered));
});

test('it exports every name that the shim asks for, but those of other versions', () => {
  const exported = new Set(symbols.filter(({ type }) => /[A-Z]/.test(type)).map(({ name }) => name));
  const ofOtherVersions = /CompileFunctionInContext|isolate_key_|Code__instruction_start__uintptr_t|kBytecodeSizes/;
  assert.ok(wanted.length > 30);
  assert.deepEqual(wanted.filter((name) => !exported.has(name) && !ofOtherVersions.test(name)), []);
});

test('addresses get the names that llvm-nm has', () => {
  const sample = symbols.filter(
    ({ type, address }, i) => i % 61 === 0 && /t/i.test(type) && symbols[i + 1]?.address > address && symbols[i - 1]?.address < address,
  );
  assert.ok(sample.length > 512);
  const [names] = ask(node, 'arm64', [`names ${sample.map(({ address }) => address + 2).join(' ')}`]);
  assert.deepEqual(names.split(' '), sample.map(({ name }) => name));
});

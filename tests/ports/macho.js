// Asks the shim's Mach-O code about a file, and LLVM's tools for the right answers.
'use strict';
const assert = require('node:assert/strict');
const { built, output } = require('./support');

const lines = (...command) => output(command).split('\n').filter(Boolean);

/** The answer of tests/ports/macho_probe.c to each question. */
function ask(file, cpu, questions) {
  const input = questions.map((question) => `${question}\n`).join('');
  return output([built(`macho_probe_${cpu}`), file], { input }).trimEnd().split('\n');
}

const askNumbers = (file, cpu, question, subjects) =>
  ask(file, cpu, subjects.map((subject) => `${question} ${subject}`)).map(Number);

/** The defined symbols as C names them, in order of address. */
function symbolsOf(file) {
  return lines('llvm-nm', '--defined-only', '--numeric-sort', file)
    .map((line) => /^(\w+) (\w) _(.*)$/.exec(line))
    .filter(Boolean)
    .map(([, address, type, name]) => ({ address: parseInt(address, 16), type, name }));
}

function addressOf(symbols, name) {
  return (symbols.find((symbol) => symbol.name === name) ?? assert.fail(`no ${name}`)).address;
}

/** The address of the pointer through which the file calls a function. */
function slotOf(file, name) {
  const listing = output(['llvm-objdump', '--macho', '--indirect-symbols', file]);
  const pointers = listing.split('Indirect symbols for ').filter((part) => part.startsWith('(__DATA'));
  return parseInt(new RegExp(`^(0x\\w+) +\\d+ _${name}$`, 'm').exec(pointers.join(''))[1], 16);
}

/** Asserts what the shim needs of any file that holds libuv. */
function assertFindsLibuv(file, cpu, symbols) {
  const hidden = ['uv__io_poll', 'uv__work_submit'];
  const addresses = (names) => names.map((name) => addressOf(symbols, name));
  const exported = ['uv_run', 'uv_queue_work'];
  assert.deepEqual(askNumbers(file, cpu, 'export', exported), addresses(exported));
  const absent = [...hidden, 'uv_ru', 'uv_runs', 'kevent'];
  assert.deepEqual(askNumbers(file, cpu, 'export', absent), [0, 0, 0, 0, 0]);
  assert.deepEqual(askNumbers(file, cpu, 'find', hidden), addresses(hidden));
  assert.deepEqual(askNumbers(file, cpu, 'slot', ['kevent', 'epoll_wait']), [slotOf(file, 'kevent'), 0]);
  assert.deepEqual(askNumbers(file, cpu, 'constant', ['UV_THREADPOOL_SIZE', 'UV_NO_SUCH']), [1, 0]);
}

module.exports = { addressOf, ask, askNumbers, assertFindsLibuv, lines, symbolsOf };

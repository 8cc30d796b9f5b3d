// Reads what ./dev ports has cross-compiled for macOS. None of it is run.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { addressOf, ask, askNumbers, assertFindsLibuv, lines, symbolsOf } = require('./macho');
const { built, crossBuild, output } = require('./support');

const HOOKED = ['_Exit', '_exit', 'execv', 'execve', 'execvp', 'kevent', 'kevent64', 'kill', 'kqueue', 'raise'];

/** The pairs of __DATA,__interpose, by name: the hook, and the function that dyld binds beside it. */
function interposed(shim) {
  const symbols = symbolsOf(shim);
  const dump = lines('llvm-objdump', '--full-contents', '--section=__interpose', shim)
    .map((line) => /^ (\w+) (\w{8}) (\w{8}) /.exec(line))
    .filter(Boolean);
  const binds = lines('llvm-objdump', '--macho', '--bind', shim)
    .map((line) => line.split(/ +/))
    .filter(([segment, section]) => segment === '__DATA' && section === '__interpose');
  return dump.map(([, address, low, high]) => {
    const hook = Number(Buffer.from(low + high, 'hex').readBigUInt64LE());
    const bind = binds.find((fields) => Number(fields[2]) === parseInt(address, 16) + 8);
    return [symbols.find((symbol) => symbol.address === hook)?.name, ...bind.slice(-2)];
  });
}

const importsOf = (file) => lines('llvm-nm', '-m', '--undefined-only', file);

for (const cpu of ['arm64', 'x86_64']) {
  const file = (name) => crossBuild(`macos-${cpu}`, name);
  const shim = file('lib/libuvscope.dylib');

  test(`${cpu}: the interpose table pairs each hook with libSystem's function`, () => {
    assert.match(output(['llvm-objdump', '--file-headers', '--macho', '--private-header', shim]), / DYLIB /);
    assert.deepEqual(interposed(shim).sort(), HOOKED.map((name) => [`hook_${name}`, 'libSystem', `_${name}`]));
  });

  test(`${cpu}: the shim exports nothing, and needs only libSystem`, () => {
    const linkers = /^(___dso_handle|__mh_dylib_header)$/;
    const names = lines('llvm-nm', '--extern-only', '--defined-only', '--just-symbol-name', shim);
    assert.deepEqual(names.filter((name) => !linkers.test(name)), []);
    assert.deepEqual(importsOf(shim).filter((line) => !line.endsWith('(from libSystem)')), []);
  });

  test(`${cpu}: the constructor that starts the recording runs after the others`, () => {
    const order = lines('llvm-objdump', '--macho', '--section=__DATA_CONST,__mod_init_func', shim)
      .map((line) => / _(\w+)$/.exec(line)?.[1])
      .filter((name) => name && !name.includes('GLOBAL_init'));
    assert.ok(order.includes('open_hooks'), `${order}`);
    assert.equal(order.at(-1), 'on_load');
  });

  test(`${cpu}: the command has its verbs, and lacks only GLib, Jansson, inih and zlib`, () => {
    const command = file('bin/uvscope');
    const verbs = symbolsOf(command).map(({ name }) => /^(\w+)_verb$/.exec(name)?.[1]);
    for (const verb of ['record', 'report', 'check', 'doctor', 'export']) assert.ok(verbs.includes(verb), verb);
    const expected = /\(from libSystem\)$| _(g_|glib_|json_|ini_|gz|deflate|crc32)/;
    assert.deepEqual(importsOf(command).filter((line) => !expected.test(line)), []);
    const read = JSON.parse(output([built('launch_probe'), 'read', command]));
    assert.deepEqual(read, { macho: 1, cpus: cpu === 'arm64' ? 2 : 1, refuses: [0, 0, 0] });
  });

  for (const linker of ['zig', 'lld']) {
    test(`${cpu}, linked by ${linker}: libuv's functions are found, named and hooked`, () => {
      const outline = file(`outline-${linker}.dylib`);
      const symbols = symbolsOf(outline);
      assertFindsLibuv(outline, cpu, symbols);
      const names = ['uv__work_submit', 'uv__io_poll', 'uv_run', 'uv_queue_work'];
      const addresses = names.map((name) => addressOf(symbols, name));
      assert.deepEqual(askNumbers(outline, cpu, 'wrap', names), addresses);
      const inside = addresses.map((address) => address + 4).join(' ');
      assert.deepEqual(ask(outline, cpu, [`names ${inside}`, 'size table_of_48']), [names.join(' '), '48']);
    });
  }

  test(`${cpu}, stripped: hidden functions are still found, and get no other function's name`, () => {
    const stripped = file('outline-stripped.dylib');
    const symbols = symbolsOf(file('outline-lld.dylib'));
    assertFindsLibuv(stripped, cpu, symbols);
    const inside = ['uv__io_poll', 'uv_run'].map((name) => addressOf(symbols, name) + 4);
    assert.deepEqual(ask(stripped, cpu, [`names ${inside.join(' ')}`]), ['- uv_run']);
  });
}

test('x86_64: a function ends before its jump table, which is no code to decode', () => {
  const outline = crossBuild('macos-x86_64/outline-lld.dylib');
  const table = Number(/^(0x\w+) .*JUMP_TABLE/m.exec(output(['llvm-objdump', '--macho', '--data-in-code', outline]))[1]);
  assert.deepEqual(askNumbers(outline, 'x86_64', 'end', [addressOf(symbolsOf(outline), 'uv_run')]), [table]);
});

test("the stand-in for <sys/event.h> has the real header's constants", () => {
  const constantsIn = (text) =>
    [...text.matchAll(/^#define\s+((?:EV|KEVENT)\w+)\s+\(?(-?\w+)\)?/gm)].map(([, name, value]) => `${name} ${value}`);
  const preprocess = [process.env.ZIG, 'cc', '-target', 'aarch64-macos', '-E', '-dM', '-xc', '-'];
  const real = constantsIn(output(preprocess, { input: '#include <sys/event.h>\n' }));
  const ours = constantsIn(fs.readFileSync(path.join(h.root, 'tests/ports/include/sys/event.h'), 'utf8'));
  assert.ok(ours.length > 0);
  assert.deepEqual(ours.filter((constant) => !real.includes(constant)), []);
});

// loosen.js LIBRARY...: lets copies of libunwind and liblzma load on an older glibc than built them.
// glibc 2.32 to 2.34 gave new versions to some thread functions, and first exported stat and fstat.
// Those imports become weak and lose their versions. The old thread functions are the same ones, and
// stat serves only to read files, which the shim never has libunwind do.
'use strict';
const fs = require('node:fs');

const LOOSENED = /^(f?stat|pthread_\w+)@GLIBC_2\.3[234]$/;
const SECTION = { symbols: 11, needs: 0x6ffffffe, versions: 0x6fffffff };
const SYMBOL_SIZE = 24;
const UNVERSIONED = 1;
const WEAK_FUNCTION = 0x22;

/**
 * @param {Buffer} elf
 * @param {number} type
 */
function section(elf, type) {
  const headers = Array.from({ length: elf.readUInt16LE(60) }, (_, i) => elf.readUInt32LE(40) + i * 64);
  const header = headers.find((at) => elf.readUInt32LE(at + 4) === type);
  if (!header) throw new Error(`no section of type ${type}`);
  const strings = elf.readUInt32LE(headers[elf.readUInt32LE(header + 40)] + 24);
  return {
    start: elf.readUInt32LE(header + 24),
    size: elf.readUInt32LE(header + 32),
    /** @param {number} at */
    nameAt: (at) => elf.toString('latin1', strings + elf.readUInt32LE(at), elf.indexOf(0, strings + elf.readUInt32LE(at))),
  };
}

/**
 * The offsets of records that each end in the distance to the next.
 * @param {Buffer} elf
 * @param {number} first
 * @returns {number[]}
 */
function chain(elf, first) {
  const distance = elf.readUInt32LE(first + 12);
  return [first, ...(distance ? chain(elf, first + distance) : [])];
}

/** @param {Buffer} elf */
function loosen(elf) {
  const [symbols, needs, versions] = [SECTION.symbols, SECTION.needs, SECTION.versions].map((type) => section(elf, type));
  const libraries = chain(elf, needs.start).map((at) => chain(elf, at + elf.readUInt32LE(at + 8)));
  const byIndex = new Map(libraries.flat().map((at) => [elf.readUInt16LE(at + 6), at]));
  const unused = new Set();
  const used = new Set();
  for (let i = 0; i < symbols.size / SYMBOL_SIZE; i++) {
    const [symbol, version] = [symbols.start + i * SYMBOL_SIZE, versions.start + i * 2];
    const need = byIndex.get(elf.readUInt16LE(version));
    const isLoosened = need && LOOSENED.test(`${symbols.nameAt(symbol)}@${needs.nameAt(need + 8)}`);
    (isLoosened ? unused : used).add(need);
    if (!isLoosened) continue;
    elf.writeUInt16LE(UNVERSIONED, version);
    elf[symbol + 4] = WEAK_FUNCTION;
  }
  // The loader checks even a version that no symbol has, so each takes the hash and name of another.
  for (const library of libraries) {
    const kept = library.find((at) => used.has(at)) ?? library[0];
    for (const at of library.filter((need) => unused.has(need) && !used.has(need))) {
      elf.copy(elf, at, kept, kept + 4);
      elf.copy(elf, at + 8, kept + 8, kept + 12);
    }
  }
  return elf;
}

for (const file of process.argv.slice(2)) fs.writeFileSync(file, loosen(fs.readFileSync(file)));

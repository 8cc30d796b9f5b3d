'use strict';
const crypto = require('node:crypto');
const dns = require('node:dns');
const fs = require('node:fs');
const { promisify } = require('node:util');
const zlib = require('node:zlib');
const { choose, print } = require('./timing');

const ignore = () => {};

function hashPasswords(done) {
  for (let i = 0; i < 8; i++) crypto.pbkdf2('a', 'b', 400_000, 64, 'sha512', done); // the hogs
}

function readConfig(done) {
  fs.stat(__filename, done); // the victim
}

choose({
  behindHashes() {
    setTimeout(() => {
      hashPasswords(ignore);
      const queued = performance.now();
      readConfig(() => print({ took: performance.now() - queued }));
    }, 20);
  },
  mixedHashes() {
    setTimeout(function slowOnes() {
      for (let i = 0; i < 3; i++) crypto.pbkdf2('a', 'b', 400_000, 64, 'sha512', ignore);
      (function quickOnes() {
        for (let i = 0; i < 12; i++) crypto.pbkdf2('a', 'b', 10_000, 64, 'sha512', ignore);
      })();
    }, 20);
  },
  stats(count) {
    for (let i = 0; i < Number(count); i++) fs.stat(__filename, ignore);
  },
  async kinds(addon) {
    require(addon).queue();
    const file = await fs.promises.open(__filename);
    await file.read(Buffer.alloc(8), 0, 8);
    await file.close();
    await fs.promises.readdir(__dirname);
    await promisify(crypto.pbkdf2)('a', 'b', 1, 8, 'sha256');
    await promisify(crypto.scrypt)('a', 'b', 8, { N: 16 });
    await promisify(crypto.randomBytes)(8);
    await promisify(crypto.generateKeyPair)('ed25519', {});
    await promisify(zlib.gzip)('text');
    await dns.promises.lookup('localhost');
    await dns.promises.lookupService('127.0.0.1', 22);
  },
  lookUps() {
    for (let i = 0; i < 6; i++) dns.lookup('slow.localhost', ignore);
    const queued = performance.now();
    dns.lookup('last.localhost', () => print({ took: performance.now() - queued }));
  },
  // A busy caller of the same kind must not use up the samples.
  async neverEnding(fifo) {
    for (let i = 0; i < 200; i++) await (await fs.promises.open(__filename)).close();
    setTimeout(function openLog() {
      fs.open(fifo, 'r', ignore); // never ends
      print();
    }, 20);
  },
  computing(count) {
    for (let i = 0; i < Number(count); i++) crypto.pbkdf2('a', 'b', 1e9, 64, 'sha512', ignore);
    print();
  },
  lateSize() {
    fs.stat(__filename, () => {
      process.env.UV_THREADPOOL_SIZE = '64';
      print();
      process.stdin.on('end', () => hashPasswords(ignore)).resume();
    });
  },
  stuck(...fifos) {
    setTimeout(function openAll() {
      for (const fifo of fifos) fs.open(fifo, 'r', ignore);
      for (let i = 0; i < 100; i++) readConfig(ignore);
      print();
    }, 20);
  },
});

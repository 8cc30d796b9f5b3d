// What a program does once its loop has nothing left, and as it ends.
'use strict';
const fs = require('node:fs');
const { block, choose, print } = require('./timing');

const later = (action) => setTimeout(action, 30);
const onExit = (ms) => process.on('exit', () => print({ blocked: block(ms) }));

choose({
  beforeExit: () => process.once('beforeExit', () => print({ blocked: block(200) })),
  afterWasm: () =>
    later(async () => {
      await WebAssembly.compile(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0));
      print({ blocked: block(200) });
    }),
  natural: (ms) => onExit(Number(ms)),
  exit: (ms) => later(() => onExit(Number(ms)).exit()),
  crash: (ms) =>
    later(() => {
      onExit(Number(ms)).on('exit', () => (process.exitCode = 0));
      throw new Error('nothing handles this');
    }),
  handlesError() {
    process.on('uncaughtException', () => (print({ blocked: block(200) }), process.exit()));
    later(() => missing()); // eslint-disable-line no-undef
  },
  stallThenExit: () => later(() => (block(200), onExit(200).exit())),
  hungExit: (fifo) =>
    later(function openLog() {
      fs.open(fifo, 'r', () => {});
      later(() => (print(), process.exit()));
    }),
  fullHeap() {
    const kept = [];
    setInterval(() => kept.push(Array.from({ length: 2e5 }, (_, i) => i + 0.5)), 1);
  },
});

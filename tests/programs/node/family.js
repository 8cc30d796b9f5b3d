// A parent, and children that stall, are killed, or are kept from the shim.
'use strict';
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { block, choose, print } = require('./timing');

const later = (action) => setTimeout(action, 30);
const now = () => Number(process.hrtime.bigint()) / 1e6;

function computeUntilKilled() {
  print({ began: now() });
  for (;;);
}

choose({
  stall: () => later(() => print({ blocked: block(150), env: process.env })),
  stallAndLive() {
    setInterval(() => {}, 1000);
    later(function serve() {
      const blocked = block(120);
      later(() => print({ blocked }));
    });
  },
  hang: () => later(computeUntilKilled),
  queue(fifo) {
    for (let i = 0; i < 5; i++) fs.open(fifo, 'r', () => {});
    setTimeout(print, 130);
  },
  run: (options, ...command) =>
    later(() => {
      const { stdout, stderr, status, pid } = spawnSync(command[0], command.slice(1), { ...JSON.parse(options), encoding: 'utf8' });
      print({ stdout, stderr, status, pid });
    }),
});

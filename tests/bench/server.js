// The servers whose CPU per request is measured: node server.js hello|react [pprof|sentry]
//
// A line on stdin orders a turn of some requests, with a stall of some parses in its middle. It is
// answered with the CPU time that they took.
'use strict';
const http = require('node:http');
const { createRequire } = require('node:module');
const readline = require('node:readline');
const { cpuMs, print } = require('../programs/node/timing');

const [app, peer] = process.argv.slice(2);
const load = (name) => createRequire(`${process.env.UVSCOPE_PEERS}/`)(name);

if (peer === 'pprof') load('@datadog/pprof').time.start({ intervalMicros: Math.round(1e6 / 99) });
if (peer === 'sentry') {
  load('@sentry/node').init({
    dsn: 'http://key@127.0.0.1:9/1',
    defaultIntegrations: false,
    skipOpenTelemetrySetup: true,
    integrations: [load('@sentry/node-native').eventLoopBlockIntegration({ threshold: 1000 })],
  });
}

const handle = app === 'react' ? require('../apps/react/shop').handle : (request, response) => response.end('hello');
const text = JSON.stringify(Array.from({ length: 2000 }, (_, id) => ({ id, name: `item ${id}` })));

function stall(parses) {
  const start = performance.now();
  for (let i = 0; i < parses; i++) JSON.parse(text);
  return performance.now() - start;
}

let turn = null;

function count() {
  if (turn.served++ === 0) turn.start = { cpu: cpuMs(), wall: performance.now() };
  if (turn.served === turn.requests >> 1) turn.stallMs = stall(turn.parses);
  if (turn.served <= turn.requests) return;
  const { start, stallMs } = turn;
  turn = null;
  print({ cpuMs: cpuMs() - start.cpu, wallMs: performance.now() - start.wall, stallMs, rss: process.memoryUsage.rss() });
}

const server = http.createServer((request, response) => {
  if (turn) count();
  handle(request, response);
});
server.listen(0, '127.0.0.1', () => print({ port: server.address().port }));
readline
  .createInterface({ input: process.stdin })
  .on('line', (line) => (turn = { parses: 0, ...JSON.parse(line), served: 0 }))
  .on('close', () => process.exit());

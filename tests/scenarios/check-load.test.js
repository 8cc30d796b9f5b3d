'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const { check, command, program, verdict } = require('./check-support');

// It blocks its own loop first, which is no concern of the gate's.
const client = path.join(h.scratch({
  'client.js': `setTimeout(async () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150);
    for (const route of process.argv.slice(2)) await fetch('http://127.0.0.1:' + process.env.UVSCOPE_PORT + route);
  }, 1);`,
}), 'client.js');
const load = (routes) => ['--load', `'${process.execPath}' '${client}' ${routes}`];
const limit = ['--max-stall', '100ms'];

function assertGone(printed) {
  const stat = `/proc/${/listening in (\d+)/.exec(printed)[1]}/stat`;
  assert.ok(!fs.existsSync(stat) || / Z /.test(fs.readFileSync(stat, 'utf8')), 'the server still runs');
}

test('only the time under load is judged, and the sample budget passes a server with no pool', () => {
  const trace = path.join(h.scratch(), 'trace');
  const budget = ['--budget', path.join(h.root, 'examples/uvscope.ini')];
  const printed = check(0, [...budget, '-o', trace, ...load('/ / /'), '--', 'sh', '-c', '"$@"; true', 'sh', ...command('server', '200')]);
  assert.match(printed, /load +judged the .* under load/);
  assertGone(printed);
  const { processes, main } = { ...h.report(trace), ...h.view(trace) };
  assert.equal(processes.length, 1, 'the load was recorded');
  assert.equal(h.realStalls(main).length, 2, 'it stalls before it listens, and as it stops');
  check(0, [trace, ...limit]);
});

test('a stall under load fails, even one that follows the last response', () => {
  const { checks: [{ culprits }] } = verdict(1, [...limit, ...load('/slow /late'), '--', ...command('server')]);
  assert.deepEqual(culprits.map((culprit) => [culprit.function, culprit.file]).sort(), [['parseBody', program], ['renderPage', program]]);
  const [{ method, route }] = culprits.find((culprit) => culprit.function === 'renderPage').requests;
  assert.equal(`${method} ${route}`, 'GET /slow');
});

test('a load or a server that fails is no pass, and culprits are still named', () => {
  const printed = check(2, [...limit, ...load('/slow; exit 7'), '--', ...command('server')]);
  assert.match(printed, /load: it failed with exit status 7[^]*culprit .*renderPage.*\n +requests GET \/slow/);
  assertGone(printed);
  for (const [args, reason] of [
    [['--load', 'true', '--', ...command('server')], /never connected to the server/],
    [[...load('/crash; exec sleep 100'), '--', ...command('server')], /exit status 9 before the load was over/],
    [['--load', 'true', '--', ...command('healthy', '1')], /exited before it listened/],
    [['--load', 'true', '--listen-timeout', '200ms', '--', ...command('healthy', '9999')], /did not listen on any TCP port within 200 ms/],
    [['--load', 'true', h.scratch()], /--load is for recording a command/],
  ]) {
    assert.match(check(2, [...limit, ...args]), reason);
  }
});

const cwd = h.scratch({
  'server.js': `const { createServer } = require('http');
    function later() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200); }
    createServer((request, response) => {
      if (request.url === '/later') setTimeout(later, 600);
      if (request.url === '/open') createServer().listen(0, '127.0.0.1');
      response.end();
    }).listen(0, '127.0.0.1');`,
});
const server = ['--', h.node, 'server.js'];

test('work that a handler puts off is judged, and the idle time after it is not', () => {
  const trace = path.join(h.scratch(), 'trace');
  const { checks } = verdict(1, [...limit, '-o', trace, ...load('/later'), ...server], { cwd });
  assert.equal(checks[0].culprits[0].function, 'later');
  const [, end] = fs.readFileSync(path.join(trace, 'load-window'), 'utf8').split(' ').map((ns) => ns / 1e6);
  assert.ok(end < h.report(trace).duration_ms - 100, 'the whole wait was judged');
});

test('a pass is not known while the server has a port that the load never went to', () => {
  const printed = check(2, ['--max-stall', '1m', ...load('/open'), ...server], { cwd });
  const [, loaded, other] = /went to port (\d+), .* never to port (\d+).*UVSCOPE_PORT=/.exec(printed) ?? assert.fail(printed);
  assert.notEqual(loaded, other);
  assert.match(printed, new RegExp(`^port +the load connected to port ${loaded}$`, 'm'));
});

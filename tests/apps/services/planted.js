// Plants stalls in a service that is kept busy with other requests, and judges the request of each.
'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const http = require('node:http');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const h = require('../../support/harness');
const { server } = require('./support');

const IN_FLIGHT = 50;

/** By the function that blocks: the request that reaches it, and the route that its stall should have. */
const COMMON = {
  inHandler: ['GET /carts/17', '/carts/:cart'],
  afterAwaits: ['GET /orders/17', '/orders/:order'],
  inMiddleware: ['GET /guarded/17', '/guarded/:door'],
  inSerializer: ['GET /exports/17', '/exports/:batch'],
};
const ROUTED = {
  ...COMMON,
  inParser: ['POST /imports/17', '/imports/:batch'],
  inTimer: ['GET /timers/17', '/timers/:timer'],
  inMount: ['GET /acme/projects/rocket/issues/17', '/:owner/projects/:project/issues/:issue'],
};
const BEFORE_ROUTING = { inMiddleware: ['GET /guarded/17', '/guarded/:id'] };

const APPS = {
  http: {
    file: 'planted/http.js',
    plants: {
      inHandler: ['GET /carts/17', '/carts/:id'],
      afterAwaits: ['GET /orders/17', '/orders/:id'],
      inFileCallback: ['GET /files/17', '/files/:id'],
      inTimer: ['GET /timers/17', '/timers/:id'],
      inSweep: ['GET /events/17', null],
    },
  },
  express: {
    file: 'planted/express.js',
    plants: {
      ...ROUTED,
      ...BEFORE_ROUTING,
      inParser: ['POST /imports/17', '/imports/:id'],
      inList: ['GET /look/alice', '/look/:word'],
      inRegExp: ['GET /match/alice', '/match/:id'],
      inSubApp: ['GET /tenants/overview', '/tenants/overview'],
      inErrorHandler: ['GET /17/projects/rocket/broken/17', '/:id/projects/:id/broken/:part'],
    },
  },
  fastify: { file: 'planted/fastify.js', plants: ROUTED },
  koa: { file: 'planted/koa.js', plants: { ...ROUTED, ...BEFORE_ROUTING }, oldestNode: 20 },
  nest: {
    file: 'nest/dist/planted.js',
    plants: { ...COMMON, underInterceptor: ['GET /wrapped/17', '/wrapped/:gift'] },
    oldestNode: 20,
  },
};

function compile() {
  const { status, stdout } = h.run([process.execPath, require.resolve('typescript/bin/tsc'), '-p', server('nest')]);
  assert.equal(status, 0, stdout);
}

async function send(options, target) {
  const [method, path] = target.split(' ');
  const headers = method === 'POST' ? { 'content-type': 'application/json' } : {};
  const request = http.request({ ...options, method, path: `${path}?page=2`, headers, signal: AbortSignal.timeout(30_000) });
  const [response] = await once(request.end(method === 'POST' ? '{"slow":1}' : undefined), 'response');
  await once(response.resume(), 'end');
  assert.equal(response.statusCode, 200, target);
}

/** One planted request at a time, so that each has a stall of its own. All share their connections. */
async function load(port, targets) {
  const options = { host: '127.0.0.1', port, agent: new http.Agent({ keepAlive: true }) };
  let isDone = false;
  const crowd = Array.from({ length: IN_FLIGHT - 1 }, async (_, index) => {
    while (!isDone) await send(options, `GET /items/${index}`);
  });
  const planting = async () => {
    await sleep(300);
    for (const target of targets) await send(options, target).then(() => sleep(10));
  };
  await Promise.all([planting().finally(() => (isDone = true)), ...crowd]).finally(() => options.agent.destroy());
}

/** Gives `{ name, expected, named }` for each stall that was planted. `named` is null if it has no request. */
async function plant(app, count, node = h.node) {
  const { file, plants } = APPS[app];
  const names = Array.from({ length: count }, (_, index) => Object.keys(plants)[index % Object.keys(plants).length]);
  const trace = path.join(h.scratch(), 'trace');
  const child = h.start(h.urgent(['env', `LD_PRELOAD=${h.shim}`, `UVSCOPE_DIR=${trace}`, node, server(file)]));
  try {
    await load(Number(await h.nextOutput(child)), names.map((name) => plants[name][0]));
    child.stdin.end();
    assert.deepEqual(await child.exited, [0, null]);
  } finally {
    await h.kill(child);
  }
  const { stalls } = h.view(trace).main;
  return names.map((name) => {
    const index = stalls.findIndex(({ culprit }) => culprit?.function === name);
    const request = index < 0 ? null : stalls.splice(index, 1)[0].request;
    const [target, route] = plants[name];
    return { name, expected: route && `${target.split(' ')[0]} ${route}`, named: request && `${request.method} ${request.route}` };
  });
}

const isWrong = ({ expected, named }) => named !== null && named !== expected;

module.exports = { APPS, compile, isWrong, plant };

// Holds up its loop in requests that it sends itself, and outside any; then starves the pool from one.
'use strict';
const crypto = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const net = require('node:net');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');
const vm = require('node:vm');

const HOLD = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150)';
const holder = (name) => vm.runInThisContext(`(function ${name}() { ${HOLD}; })`, `/app/${name}.js`);
const parse = vm.runInThisContext(`(async function parse(ready) { await ready; ${HOLD}; })`, '/app/node_modules/parser/index.js');

async function loadCatalog() {
  await parse(sleep(5)); // the awaiting line
}

const routes = {
  catalogs: loadCatalog,
  logins: () => Promise.all([1, 2, 3].map(() => promisify(crypto.pbkdf2)('a', 'b', 300_000, 64, 'sha512'))),
  avatars: () => fs.promises.stat(__filename),
};

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.unref().address().port;
}

async function get(port, path) {
  const [response] = await once(http.get({ host: '127.0.0.1', port, path, agent: false }), 'response');
  await once(response.resume(), 'end');
}

const step = (start) => sleep(20).then(() => new Promise(start));
const then = (name, done) => () => done(holder(name)());

async function main() {
  const server = http.createServer(async (request, response) => {
    await routes[request.url.split('/')[1]]();
    response.end();
  });
  const port = await listen(server);
  await get(port, '/catalogs/17');

  const store = net.createServer();
  const storePort = await listen(store);
  const outgoing = net.connect(storePort, '127.0.0.1');
  const [incoming] = await once(store, 'connection');
  await step((done) => incoming.write('?') && outgoing.once('data', then('fromStore', done)));
  await step((done) => outgoing.write('?') && incoming.once('data', then('fromClient', done)));
  outgoing.end();
  await step((done) => setTimeout(then('inTimer', done), 20));
  await step((done) => fs.promises.stat(__filename).then(then('afterStat', done)));

  await sleep(20);
  const login = get(port, '/logins/17');
  await once(server, 'request');
  await Promise.all([login, get(port, '/avatars/17')]);
  console.log(JSON.stringify({ storePort }));
}

main();

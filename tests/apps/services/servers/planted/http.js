'use strict';
const fs = require('node:fs');
const http = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');
const { listen } = require('../listen');
const { inHandler, afterAwaits, inFileCallback, inTimer, inSweep } = require('./blocker');

const waiting = new Set();

async function price() {
  await sleep(1);
  afterAwaits();
}

const routes = {
  items: (response) => fs.stat(__filename, () => response.end()),
  carts: (response) => response.end(inHandler()),
  orders: async (response) => response.end(await price()),
  files: (response) => fs.readFile(__filename, () => response.end(inFileCallback())),
  timers: (response) => setTimeout(() => response.end(inTimer()), 1),
  events: (response) => waiting.add(response),
};

setInterval(() => waiting.forEach((response) => inSweep(response).end(() => waiting.delete(response))), 20);

listen(http.createServer((request, response) => routes[request.url.split('/')[1]](response)));

'use strict';
const fs = require('node:fs/promises');
const http = require('node:http');
const { json } = require('node:stream/consumers');
const { Router } = require('@koa/router');
const Koa = require('koa');
const { listen } = require('../listen');
const { inHandler, afterAwaits, inMiddleware, inParser, inSerializer, inTimer, inMount } = require('./blocker');

async function price() {
  await fs.stat(__filename);
  return afterAwaits({});
}

const repository = new Router().get('/issues/:issue', (context) => (context.body = inMount({})));
const router = new Router()
  .get('/items/:item', async (context) => (context.body = await fs.stat(__filename)))
  .get('/guarded/:door', (context) => (context.body = {}))
  .get('/carts/:cart', (context) => (context.body = inHandler({})))
  .get('/orders/:order', async (context) => (context.body = await price()))
  .post('/imports/:batch', async (context) => (context.body = inParser(await json(context.req))))
  .get('/exports/:batch', (context) => (context.body = { toJSON: inSerializer }))
  .get('/timers/:timer', async (context) => (context.body = await new Promise((resolve) => setTimeout(() => resolve(inTimer({})), 1))))
  .use('/:owner/projects/:project', repository.routes());

const app = new Koa().use((context, next) => next(context.url.startsWith('/guarded') && inMiddleware())).use(router.routes());

listen(http.createServer(app.callback()));

'use strict';
const fs = require('node:fs/promises');
const app = require('fastify')();
const { announce } = require('../listen');
const { inHandler, afterAwaits, inMiddleware, inParser, inSerializer, inTimer, inMount } = require('./blocker');

async function price() {
  await fs.stat(__filename);
  return afterAwaits({});
}

app.addHook('onRequest', async (request) => request.url.startsWith('/guarded') && inMiddleware());
app.addContentTypeParser('application/json', { parseAs: 'string' }, (request, body, done) => done(null, inParser(JSON.parse(body))));

app.get('/items/:item', () => fs.stat(__filename));
app.get('/guarded/:door', () => ({}));
app.get('/carts/:cart', () => inHandler({}));
app.get('/orders/:order', async () => ({ price: await price() }));
app.post('/imports/:batch', () => ({}));
app.get('/exports/:batch', async () => ({ ...(await fs.stat(__filename)), toJSON: inSerializer }));
app.get('/timers/:timer', (request, reply) => void setTimeout(() => reply.send(inTimer({})), 1));
app.register(async (repository) => repository.get('/issues/:issue', () => inMount({})), { prefix: '/:owner/projects/:project' });

app.listen({ port: 0, host: '127.0.0.1' }).then(() => announce(app.server));

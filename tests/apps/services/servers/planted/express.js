'use strict';
const fs = require('node:fs/promises');
const http = require('node:http');
const express = require('express');
const { listen } = require('../listen');
const { inHandler, afterAwaits, inMiddleware, inParser, inSerializer, inTimer, inMount, inSubApp, inErrorHandler, inList, inRegExp } = require('./blocker');

const app = express();

async function price() {
  await fs.stat(__filename);
  return afterAwaits({});
}

app.use((request, response, next) => next(request.url.startsWith('/guarded') ? inMiddleware() : undefined));
app.use(express.json({ reviver: (key, value) => (key === 'slow' ? inParser(value) : value) }));

app.get('/items/:item', async (request, response) => response.json(await fs.stat(__filename)));
app.get('/guarded/:door', (request, response) => response.end());
app.get('/carts/:cart', (request, response) => response.json(inHandler({})));
app.get('/orders/:order', async (request, response) => response.json(await price()));
app.post('/imports/:batch', (request, response) => response.end());
app.get('/exports/:batch', (request, response) => response.json({ toJSON: inSerializer }));
app.get('/timers/:timer', (request, response) => void setTimeout(() => response.json(inTimer({})), 1));
app.get(['/find/:word', '/look/:word'], (request, response) => response.json(inList({})));
app.get(/^\/match\/(\w+)$/, (request, response) => response.json(inRegExp({})));

const repository = express.Router();
repository.get('/issues/:issue', (request, response) => response.json(inMount({})));
repository.get('/broken/:part', () => Promise.reject(new Error('broken')));
const owner = express.Router().use('/projects/:project', repository);
const admin = express().get('/', (request, response) => response.json(inSubApp({})));
app.use('/tenants/overview', admin);
app.use('/:owner', owner);
app.use((error, request, response, next) => (response.headersSent ? next(error) : response.json(inErrorHandler({}))));

listen(http.createServer(app));

'use strict';
const { execFileSync } = require('node:child_process');
const fs = require('node:fs/promises');
const app = require('fastify')();
const { announce } = require('./listen');

const schema = {
  params: { type: 'object', properties: { id: { type: 'integer' } } },
  response: { 200: { type: 'object', properties: { id: { type: 'integer' }, size: { type: 'integer' } } } },
};

app.get('/items/:id', { schema }, async function item(request) {
  return { id: request.params.id, size: (await fs.stat(__filename)).size };
});

app.get('/check/:name', async function checkName(request) {
  await fs.stat(__filename);
  return { isValid: /^(\w+\s?)+$/.test(request.params.name) };
});

app.get('/thumbnail', async function thumbnail() {
  return execFileSync('sleep', ['0.2']);
});

app.listen({ port: 0, host: '127.0.0.1' }).then(() => announce(app.server));

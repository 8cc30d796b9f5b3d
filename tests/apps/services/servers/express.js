'use strict';
const { pbkdf2, pbkdf2Sync } = require('node:crypto');
const http = require('node:http');
const { promisify } = require('node:util');
const express = require('express');
const { listen } = require('./listen');
const { bestPrice } = require('./prices');

const app = express();

app.get('/items/:id', function item(request, response) {
  response.json({ id: request.params.id, tags: ['new', 'red'] });
});

app.get('/login', async function login(request, response) {
  response.send(await promisify(pbkdf2)('password', 'salt', 5000, 32, 'sha512'));
});

app.get('/slow-login', function slowLogin(request, response) {
  response.send(pbkdf2Sync('password', 'salt', 600_000, 32, 'sha512'));
});

app.get('/orders', function orders(request, response) {
  response.json(bestPrice(100));
});

app.get('/customers', function customers(request, response) {
  response.json(bestPrice(200));
});

listen(http.createServer(app));

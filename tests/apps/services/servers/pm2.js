'use strict';
const fs = require('node:fs');
const express = require('express');
const { bestPrice } = require('./prices');

const listPrice = bestPrice(150); // slow, but part of loading the app
const app = express();

app.get('/price', function price(request, response) {
  response.json(listPrice);
});

app.get('/quote', function quote(request, response) {
  response.json(bestPrice(120));
});

const server = app.listen(0, '127.0.0.1', () => {
  fs.writeFileSync('port', String(server.address().port));
  process.send('ready');
});

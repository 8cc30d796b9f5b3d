'use strict';
const http = require('node:http');
const Piscina = require('piscina');
const { listen } = require('./listen');
const { bestPrice } = require('./prices');

const pool = new Piscina({ filename: require.resolve('./prices'), name: 'bestPrice', minThreads: 2, maxThreads: 2 });

listen(
  http.createServer(async function quote(request, response) {
    response.end(String(request.url === '/on-the-loop' ? bestPrice(150) : await pool.run(150)));
  }),
);

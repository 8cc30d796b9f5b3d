'use strict';
const http = require('node:http');
const { Pool } = require('pg');
const { listen } = require('./listen');

const pool = new Pool({ host: process.argv[2], port: 5432, user: 'shop', database: 'postgres', max: 4 });

async function pairs() {
  const { rows } = await pool.query('SELECT generate_series(1, 20000) AS id');
  let found = 0;
  for (let i = 0; i < rows.length; i++) {
    for (let j = 0; j < i; j++) if (rows[i].id === rows[j].id) found++;
  }
  return found;
}

const routes = {
  '/order': async () => (await pool.query('SELECT $1::int AS id, now()', [7])).rows,
  '/slow-query': async () => (await pool.query('SELECT pg_sleep(0.2)')).rowCount,
  '/pairs': pairs,
};

listen(http.createServer(async ({ url }, response) => response.end(JSON.stringify(await routes[url]()))));

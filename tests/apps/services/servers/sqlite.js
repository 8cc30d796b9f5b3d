'use strict';
const http = require('node:http');
const Database = require('better-sqlite3');
const { listen } = require('./listen');

const db = new Database(':memory:');
db.exec(`CREATE TABLE orders (id INTEGER PRIMARY KEY, total INTEGER);
  WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 3000)
  INSERT INTO orders SELECT id, id * 7919 % 10007 FROM ids`);
const byId = db.prepare('SELECT * FROM orders WHERE id = ?');
const cheaper = db.prepare('SELECT count(*) FROM orders a JOIN orders b ON a.total < b.total');

function order(id) {
  return byId.get(id);
}

function ranking() {
  return cheaper.get();
}

listen(http.createServer(({ url }, response) => response.end(JSON.stringify(url === '/ranking' ? ranking() : order(7)))));

'use strict';
const bcrypt = require('bcrypt');
const express = require('express');

const app = express();
app.get('/health', (request, response) => response.send('ok'));
app.post('/users/:id', (request, response) => {
  const hash = bcrypt.hashSync('secret', 13); // hashes
  response.send(hash);
});
app.post('/import', express.json({ limit: '100mb' }), (request, response) => response.send('ok'));
app.listen(0, '127.0.0.1');

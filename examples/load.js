// The load for server.js: a fixed number of requests to the given port on loopback.
'use strict';
const http = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');

const port = Number(process.argv[2]);
const records = Array.from({ length: 400_000 }, (_, id) => ({ id, name: `item ${id}`, tags: [id] }));
const upload = Buffer.from(JSON.stringify(records));

/**
 * @param {string} path
 * @param {Buffer | string} [body]
 * @returns {Promise<void>}
 */
function request(path, body) {
  const options = { host: '127.0.0.1', port, path, method: body ? 'POST' : 'GET', agent: false };
  return new Promise((resolve, reject) => {
    http
      .request(options, (response) => response.resume().on('end', resolve))
      .on('error', reject)
      .end(body);
  });
}

async function main() {
  for (let round = 0; round < 4; round++) {
    await request('/upload', upload);
    const logins = Array.from({ length: 8 }, () => request('/login', 'password'));
    for (let visit = 0; visit < 20; visit++) {
      await sleep(20);
      await request('/page');
    }
    await Promise.all(logins);
  }
}

main();

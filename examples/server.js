// A small HTTP server with two common faults. It puts itself under load, and then exits.
//   POST /upload  parses a large body on the event loop
//   POST /login   hashes passwords in the thread pool, where GET /page has to wait behind them
'use strict';
const { fork } = require('node:child_process');
const crypto = require('node:crypto');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');

/** @typedef {(text: string) => void} Reply */

/**
 * @param {Buffer[]} chunks
 * @returns {unknown[]}
 */
function parseBody(chunks) {
  return JSON.parse(Buffer.concat(chunks).toString());
}

/**
 * @param {http.IncomingMessage} request
 * @param {Reply} reply
 */
function upload(request, reply) {
  /** @type {Buffer[]} */
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', function onUploaded() {
    reply(`${parseBody(chunks).length} records`);
  });
}

/** @param {Reply} reply */
function login(reply) {
  crypto.pbkdf2('password', 'salt', 300_000, 64, 'sha512', () => reply('welcome'));
}

/** @param {Reply} reply */
function page(reply) {
  fs.readFile(__filename, 'utf8', (error, text) => reply(error ? error.message : text));
}

const server = http.createServer((request, response) => {
  /** @type {Reply} */
  const reply = (text) => void response.end(text);
  if (request.url === '/upload') upload(request, reply);
  else if (request.url === '/login') login(reply);
  else page(reply);
});

server.listen(0, '127.0.0.1', () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  // The load is not what we are here to look at, so it is not recorded.
  const env = { ...process.env, UVSCOPE_START: 'off' };
  fork(path.join(__dirname, 'load.js'), [String(port)], { env }).on('exit', (code) => {
    process.exitCode = code ?? 1;
    server.close();
  });
});

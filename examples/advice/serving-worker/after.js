const { setImmediate: nextTurn } = require('node:timers/promises');
const { Worker, isMainThread } = require('node:worker_threads');
const { score } = require('../score');

if (isMainThread) new Worker(__filename);
else {
  const server = require('node:net').createServer().listen(0, '127.0.0.1');
  setTimeout(async function rank() {
    for (let i = 0; i < 500; i++) await nextTurn(score());
    server.close();
  }, 20);
}

// Sending a large message to a Worker
const { Worker } = require('node:worker_threads');
const worker = new Worker(`require('node:worker_threads').parentPort.once('message', () => {})`, { eval: true });
const points = Array.from({ length: 400_000 }, (_, x) => ({ x, y: x }));

worker.on('online', function send() {
  worker.postMessage(points);
});

const { Worker } = require('node:worker_threads');
const worker = new Worker(`require('node:worker_threads').parentPort.once('message', () => {})`, { eval: true });
const points = new Float64Array(2 * 400_000);

worker.on('online', function send() {
  worker.postMessage(points, [points.buffer]);
});

const { Worker, isMainThread, parentPort } = require('node:worker_threads');
const { score } = require('../score');

if (isMainThread) new Worker(__filename).on('message', (sum) => (exports.result = sum));
else setTimeout(() => parentPort?.postMessage(score(25e6)));

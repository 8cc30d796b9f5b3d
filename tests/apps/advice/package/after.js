const { Worker, isMainThread, parentPort } = require('node:worker_threads');
const { diffChars } = require('diff');
const [draft, final] = ['one two ', 'ten too '].map((words) => words.repeat(300));

if (isMainThread) new Worker(__filename).on('message', (count) => (exports.result = count));
else setTimeout(() => parentPort.postMessage(diffChars(draft, final).length));

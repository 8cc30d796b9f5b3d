const { score } = require('../score');
const { MessageChannel } = require('node:worker_threads');
const { port1: sender, port2: receiver } = new MessageChannel();

receiver.on('message', (left) => {
  score();
  if (!left) receiver.close();
  else setImmediate(() => receiver.postMessage(left)); // ready for the next
});
sender.on('message', (left) => sender.postMessage(left - 1));
sender.postMessage(399);

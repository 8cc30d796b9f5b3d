// A burst of messages
const { score } = require('../score');
const { MessageChannel } = require('node:worker_threads');
const { port1: sender, port2: receiver } = new MessageChannel();

receiver.on('message', (left) => {
  score();
  if (!left) receiver.close();
});
for (let left = 400; left--; ) sender.postMessage(left);

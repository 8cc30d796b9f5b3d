// A server with two routes that compute, and one that stalls. A line on stdin is answered with the
// time that each has taken.
'use strict';
const http = require('node:http');
const { print } = require('./timing');

const times = { render: 0, search: 0, report: 0 };

function compute(name, ms) {
  const start = performance.now();
  while (performance.now() < start + ms) for (let i = 0; i < 2000; i++);
  times[name] += performance.now() - start;
}

const routes = {
  '/render': function render() {
    compute('render', 3);
  },
  '/search': function search() {
    compute('search', 1);
  },
  '/report': function report() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150);
  },
};

const server = http.createServer((request, response) => {
  routes[request.url]();
  response.end();
});
server.listen(0, '127.0.0.1', () => print({ port: server.address().port }));
process.stdin.on('data', () => print(times)).on('end', () => process.exit());

// Serves on a free port of loopback, prints that port, and exits when its input ends.
'use strict';

function announce(server) {
  console.log(server.address().port);
  process.stdin.on('end', () => process.exit()).resume();
}

function listen(server) {
  server.listen(0, '127.0.0.1', () => announce(server));
}

module.exports = { announce, listen };

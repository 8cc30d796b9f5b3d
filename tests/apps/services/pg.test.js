'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { after, before, test } = require('node:test');
const h = require('../../support/harness');
const s = require('./support');

const installed = '/usr/lib/postgresql';
if (!fs.existsSync(installed)) h.skipFile('PostgreSQL is not installed');
const tool = (name) => path.join(installed, fs.readdirSync(installed).sort().at(-1), 'bin', name);

// PostgreSQL refuses to run as root.
const notRoot = (command) => (process.getuid() === 0 ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups', ...command] : command);

// The server listens only on a socket in this folder.
const folder = h.scratch();
const app = [s.server('pg.js'), folder];
let postgres;

before(async () => {
  fs.chmodSync(path.dirname(folder), 0o711);
  if (process.getuid() === 0) fs.chownSync(folder, 65534, 65534);
  const data = path.join(folder, 'data');
  const { status, stderr } = h.run(notRoot([tool('initdb'), '--no-sync', '--no-locale', '--auth=trust', '--username=shop', data]));
  assert.equal(status, 0, stderr);
  const settings = ['-p', '5432', '-k', folder, '-c', 'listen_addresses=', '-c', 'fsync=off', '-c', 'log_min_messages=panic'];
  postgres = h.start(notRoot([tool('postgres'), '-D', data, ...settings]));
  for (let tries = 0; h.run([tool('pg_isready'), '-h', folder, '-p', '5432', '-U', 'shop']).status !== 0; tries++) {
    assert.ok(tries < 300, 'PostgreSQL did not start');
    await sleep(100);
  }
});

after(() => postgres && h.kill(postgres, 'SIGINT'));

test('pg: quick queries give no finding, and nor does a slow one, which blocks nothing', async () => {
  s.assertHealthy(await s.serve(app, [...s.repeat(150, '/order'), ...s.repeat(3, '/slow-query')]));
});

test('pg: a quadratic pass over the rows is blamed on its line, and not on the driver', async () => {
  const run = await s.serve(app, s.repeat(6, '/order', '/pairs', '/slow-query'));
  const [entry] = s.assertBlamed(run, { [s.place('pairs', 'pg.js', 'j < i')]: ['/pairs'] });
  assert.deepEqual([entry.cause, entry.package], ['cpu', null]);
});

'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { test } = require('node:test');
const h = require('../../support/harness');
const s = require('./support');

// Without these, PM2 asks its makers' server for a newer version.
const OFFLINE = { PM2_DISCRETE_MODE: 'true', PM2_DISABLE_VERSION_CHECK: 'true', PM2_NO_INTERACTION: 'true' };

/** Records the app of a daemon of the test's own, through the requests. The `pm2` command is not recorded. */
async function serve(app, paths) {
  const cwd = h.scratch();
  const trace = path.join(cwd, 'trace');
  const env = { ...OFFLINE, PM2_HOME: path.join(cwd, 'pm2') };
  const recorded = { LD_PRELOAD: h.shim, UVSCOPE_DIR: trace };
  const pm2 = (...args) => h.run([h.node, require.resolve('pm2/bin/pm2'), ...args], { cwd, env });
  const apps = [{ ...app, name: 'shop', script: s.server('pm2.js'), cwd, env: recorded, wait_ready: true, listen_timeout: 30_000 }];
  fs.writeFileSync(path.join(cwd, 'apps.json'), JSON.stringify({ apps }));
  for (const name of ['logs', 'pids', 'modules']) fs.mkdirSync(path.join(env.PM2_HOME, name), { recursive: true });
  fs.writeFileSync(path.join(env.PM2_HOME, 'module_conf.json'), '{}');

  const command = h.urgent([h.node, require.resolve('pm2/lib/Daemon.js')]);
  const daemon = h.start(command, { cwd, env: { ...env, ...recorded }, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  let times;
  try {
    await once(daemon, 'message', { signal: AbortSignal.timeout(30_000) });
    const { status, stderr } = pm2('start', 'apps.json');
    assert.equal(status, 0, stderr);
    times = await s.load(Number(fs.readFileSync(path.join(cwd, 'port'), 'utf8')), paths);
    await sleep(300); // PM2 ends an app with a signal, which can lose its last 250 ms
  } finally {
    await h.kill(daemon, 'SIGTERM'); // it stops its apps first
  }
  // The daemon does stall now and then, as it starts `ps` to stop an app.
  const own = fs.readdirSync(trace).find((name) => name.includes(`-${daemon.pid}-`));
  fs.rmSync(path.join(trace, own), { recursive: true });
  return { trace, json: h.report(trace), times };
}

for (const app of [{ exec_mode: 'cluster', instances: 2 }, { exec_mode: 'fork', instances: 1 }]) {
  test(`PM2 in ${app.exec_mode} mode: loading the app is start-up, and healthy routes give no finding`, async () => {
    const run = await serve(app, s.repeat(150, '/price'));
    const stalls = run.json.processes.flatMap(({ loops }) => loops).flatMap((loop) => loop.stalls);
    const loads = stalls.filter(({ duration_ms, causes_ms }) => duration_ms - causes_ms.descheduled >= 140);
    s.assertHealthy(run);
    assert.equal(run.json.processes.filter(({ service }) => service === 'shop').length, app.instances);
    assert.ok(loads.length >= app.instances, 'the loading of each instance is shown');
    assert.deepEqual(loads.filter(({ phase, counted }) => phase !== 'startup' || counted), []);
  });

  test(`PM2 in ${app.exec_mode} mode: a slow route is one finding, on its line, for all instances`, async () => {
    const [entry] = s.assertBlamed(await serve(app, s.repeat(6, '/quote', '/quote', '/price')), { [s.slowLine]: ['/quote'] });
    assert.equal(entry.loops, app.instances);
  });
}

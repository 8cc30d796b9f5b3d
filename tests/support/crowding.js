// Runs a command short of CPU: under a cgroup's quota, or beside rivals.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const h = require('./harness');

const groups = [];
process.on('exit', () => groups.reverse().forEach((folder) => fs.existsSync(folder) && fs.rmdirSync(folder)));

/** This process's own group for the CPU controller. */
function ownGroup() {
  const lines = fs.readFileSync('/proc/self/cgroup', 'utf8').trim().split('\n').map((line) => line.split(':'));
  const first = lines.find(([, controllers]) => controllers.split(',').includes('cpu'));
  const mount = first ? '/sys/fs/cgroup/cpu' : '/sys/fs/cgroup';
  const folder = path.join(mount, (first ?? lines.at(-1))[2]);
  return { isFirstVersion: Boolean(first), folder: fs.existsSync(folder) ? folder : mount };
}

/** A new group that is held to that many cores. It gives a function that puts a command in it, or null if groups cannot be made. */
function quota(cores) {
  const { isFirstVersion, folder: parent } = ownGroup();
  const folder = path.join(parent, `uvscope-test-${process.pid}-${groups.length}`);
  try {
    fs.mkdirSync(folder);
    groups.push(folder);
    fs.writeFileSync(path.join(folder, isFirstVersion ? 'cpu.cfs_quota_us' : 'cpu.max'), String(cores * 100_000), { flag: 'r+' });
  } catch {
    return null;
  }
  return (command) => ['sh', '-c', 'echo $$ > "$0" && exec "$@"', path.join(folder, 'cgroup.procs'), ...command];
}

/** The command on one CPU. */
const pinned = (command) => ['taskset', '-c', h.firstCpu, ...command];

/** Runs `work` while that many processes compute on the CPU of pinned(). */
async function withRivals(count, work) {
  const rivals = Array.from({ length: count }, () => h.start(pinned(['prlimit', '--cpu=60', 'sh', '-c', 'while :; do :; done'])));
  try {
    return await work();
  } finally {
    await Promise.all(rivals.map((rival) => h.kill(rival)));
  }
}

module.exports = { pinned, quota, withRivals };

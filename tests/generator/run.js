// Runs generated programs under the shim, one on each CPU, so that no setting reaches another's program.
'use strict';
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { text: readAll } = require('node:stream/consumers');
const { quota, withRivals } = require('../support/crowding');
const { filtered } = require('../support/hardened');
const h = require('../support/harness');
const { judge } = require('./judge');
const { sourceOf } = require('./source');

/** One Node of each version: the tests' own, those that ./dev has fetched, and those in UVSCOPE_NODES. */
function nodesOnHand() {
  const cache = process.env.UVSCOPE_CACHE ?? path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'uvscope');
  const fetched = (fs.existsSync(cache) ? fs.readdirSync(cache) : []).map((name) => path.join(cache, name, 'bin/node'));
  const files = [...fetched.filter(fs.existsSync), ...(process.env.UVSCOPE_NODES?.split(':') ?? []), h.node];
  const byVersion = new Map(files.map((file) => [h.run([file, '--version']).stdout.trim(), file]));
  return [...byVersion.keys()].sort().map((version) => ({ version, file: byVersion.get(version) }));
}

function allowedCpus() {
  const ranges = /Cpus_allowed_list:\s*(\S+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1].split(',');
  return ranges.flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => String(first + index));
  });
}

const now = () => Number(process.hrtime.bigint()) / 1e6;

/** A clock that runs while this CPU is not idle. */
function busyMs(cpu) {
  const fields = fs.readFileSync('/proc/stat', 'utf8').split('\n').find((line) => line.startsWith(`cpu${cpu} `)).split(' ');
  return now() - (Number(fields[4]) + Number(fields[5])) * 10;
}

const quotas = new Map();

/** The command in the plan's setting, or null if that cannot be had here. */
function inSetting({ setting, cores }, cpu, command) {
  if (setting === 'crowded') return command;
  if (setting === 'setuid' && process.getuid() !== 0) return null;
  if (setting !== 'quota') return h.urgent(setting === 'filtered' ? filtered('', command) : command);
  const key = `${cpu} ${cores}`;
  if (!quotas.has(key)) quotas.set(key, quota(cores));
  return quotas.get(key) && h.urgent(quotas.get(key)(command));
}

async function runOn(cpu, command) {
  const child = h.start(['taskset', '-c', cpu, ...command], { stdio: ['ignore', 'pipe', 'pipe'], detached: true, timeout: 60_000, killSignal: 'SIGKILL' });
  const [stdout, stderr, [code, signal]] = await Promise.all([readAll(child.stdout), readAll(child.stderr), once(child, 'exit')]);
  return { stdout, stderr, status: signal ?? code };
}

/** Runs the program. `othersMs` is the time for which its CPU did anything else. */
async function measure(cpu, command) {
  const busyBefore = busyMs(cpu);
  const { stdout, stderr, status } = await runOn(cpu, command);
  const list = stdout.split('\n').filter(Boolean).map((line) => JSON.parse(line));
  const othersMs = Math.max(0, busyMs(cpu) - busyBefore - (list.at(-1)?.all ?? 0));
  // Of a Worker's mark and the main thread's of the same name, the Worker's comes last.
  return { marks: Object.fromEntries(list.map((mark) => [mark.name, mark])), stderr, status, othersMs, endedAt: now() };
}

async function reportOn(cpu, trace, ...args) {
  const { stdout, stderr, status } = await runOn(cpu, [h.uvscopePath, 'report', '--json', ...args, trace]);
  return status === 0 ? JSON.parse(stdout) : { error: `${status} ${stderr.split('\n')[0]}` };
}

async function runPlan(plan, cpu) {
  const { text, guiltyLines } = sourceOf(plan);
  const folder = h.scratch({ 'program.js': text });
  for (const open of [path.dirname(folder), folder]) fs.chmodSync(open, 0o755); // for a Worker after setuid
  const [file, trace] = ['program.js', 'trace'].map((name) => path.join(folder, name));
  const command = inSetting(plan, cpu, ['env', `LD_PRELOAD=${h.shim}`, `UVSCOPE_DIR=${trace}`, plan.node.file, file]);
  if (!command) return { plan, folder, outcome: 'not run', reasons: ['this setting takes root'] };
  const measured = await withRivals(plan.setting === 'crowded' ? plan.rivals : 0, () => measure(cpu, command));
  const run = { plan, folder, file, guiltyLines, ...measured, report: await reportOn(cpu, trace) };
  if (plan.worker === 'job') run.reportWithWorkers = await reportOn(cpu, trace, '--workers');
  return { ...run, ...judge(run) };
}

/** Runs and judges the plans. `onResult` gets each result while its folder still exists. */
async function runPlans(plans, onResult) {
  h.needs('systemd-analyze', 'prlimit', 'taskset');
  filtered('', []); // reads systemd's lists now, and not beside a program
  const crowded = plans.filter(({ setting }) => setting === 'crowded');
  const others = plans.filter(({ setting }) => setting !== 'crowded');
  await Promise.all(
    allowedCpus().map(async (cpu) => {
      // Rivals run on the first CPU only.
      for (let plan; (plan = (cpu === h.firstCpu && crowded.shift()) || others.shift()); ) {
        const result = await runPlan(plan, cpu);
        onResult(result);
        fs.rmSync(result.folder, { recursive: true });
      }
    }),
  );
}

module.exports = { nodesOnHand, runPlans };

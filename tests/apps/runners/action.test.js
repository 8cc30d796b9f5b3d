// Runs the steps of action.yml as GitHub would, with a folder in place of its cache and artifacts.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const yaml = require('js-yaml');
const h = require('../../support/harness');

const action = yaml.load(fs.readFileSync(path.join(h.root, 'action.yml'), 'utf8'));
const cache = [];
const temp = h.scratch();
let runs = 0;

/** The few expressions that it uses are JavaScript too, but for the dashes in names. */
function evaluate(expression, context) {
  const all = { ...context, always: () => true, format: (text, value) => text.replace('{0}', value) };
  return new Function(...Object.keys(all), `return ${expression.replace(/\.(\w+(?:-\w+)+)/g, '["$1"]')}`)(...Object.values(all));
}

const expand = (values = {}, context) => Object.fromEntries(Object.entries(values).map(
  ([key, value]) => [key, String(value).replace(/\${{(.*?)}}/g, (_, expression) => evaluate(expression, context))]));

const stock = {
  'actions/cache/save@v4'(job, { key, path: folder }) {
    assert.ok(!cache.some((entry) => entry.key === key), 'a key can be saved only once');
    cache.unshift({ key, folder, copy: h.scratch() });
    fs.cpSync(folder, cache[0].copy, { recursive: true });
  },
  'actions/cache/restore@v4'(job, { 'restore-keys': prefix, path: folder }) {
    const entry = cache.find((known) => known.key.startsWith(prefix) && known.folder === folder);
    if (entry) fs.cpSync(entry.copy, folder, { recursive: true });
  },
  'actions/upload-artifact@v4': (job, { path: folder }) => (job.artifact = h.report(folder)),
};

function runShell(job, step, context) {
  const files = h.scratch({ path: '', output: '' });
  const { cwd } = expand({ cwd: step['working-directory'] ?? '.' }, context);
  const result = h.run(['bash', '-eo', 'pipefail', '-c', step.run], {
    cwd: path.join(job.env.GITHUB_WORKSPACE, cwd),
    env: { ...job.env, GITHUB_PATH: `${files}/path`, GITHUB_OUTPUT: `${files}/output`, ...expand(step.env, context) },
  });
  const lines = (name) => fs.readFileSync(path.join(files, name), 'utf8').split('\n').filter(Boolean);
  job.env.PATH = [...lines('path'), job.env.PATH].join(':');
  job.printed += result.stdout + result.stderr;
  job.status ||= result.status;
  context.steps[step.id] = { outcome: result.status ? 'failure' : 'success', outputs: Object.fromEntries(lines('output').map((line) => line.split('='))) };
}

/** One job, on a machine that has nothing left of the last but the installed command. */
function runJob(ref, given) {
  fs.rmSync(path.join(temp, 'uvscope'), { recursive: true, force: true });
  const github = { ref, run_id: ++runs, run_attempt: 1, event: { repository: { default_branch: 'main' } } };
  const defaults = Object.fromEntries(Object.entries(action.inputs).map(([name, input]) => [name, input.default]));
  const context = { github, runner: { temp }, steps: {}, inputs: { ...expand(defaults, { github }), ...given } };
  const env = {
    PATH: process.env.PATH, RUNNER_TEMP: temp, GITHUB_ACTIONS: 'true', GITHUB_ACTION_PATH: h.root, GITHUB_REF: ref,
    GITHUB_WORKSPACE: h.root, GITHUB_STEP_SUMMARY: path.join(temp, 'summary'), UVSCOPE_BUILD: process.env.UVSCOPE_FRESH_BUILD ? '' : h.build,
  };
  const job = { status: 0, printed: '', env };
  for (const step of action.runs.steps) {
    if ((job.status && !step.if?.includes('always()')) || !evaluate(step.if ?? 'true', context)) continue;
    if (step.uses) stock[step.uses](job, expand(step.with, context));
    else runShell(job, step, context);
  }
  return job;
}

function expectJob(status, ref, steps, inputs = {}) {
  const job = runJob(ref, {
    command: `node gate.js steps ${steps}`, 'working-directory': 'tests/programs/node', options: "--max-stall '5 s' --floor 100% --floor 150ms", ...inputs,
  });
  assert.equal(job.status, status, job.printed);
  return job;
}

const [MAIN, PULL] = ['refs/heads/main', 'refs/pull/1/merge'];

test('main stores a baseline, and a pull request is held to the latest', () => {
  assert.match(expectJob(0, PULL, 'loadConfig:100').printed, /::notice.*No baseline is stored yet/);
  assert.equal(cache.length, 0);
  expectJob(0, MAIN, 'loadConfig:100');
  const slower = expectJob(1, PULL, 'loadConfig:400');
  assert.match(slower.printed, /^::error file=tests\/programs\/node\/gate\.js,line=\d+,title=uvscope baseline/m);
  assert.equal(slower.artifact.processes.length, 1);
  expectJob(0, MAIN, 'loadConfig:400');
  assert.match(expectJob(0, PULL, 'loadConfig:400').printed, /ok +baseline longest stall/);
  assert.equal(cache.length, 2);
});

test('a run that failed is no baseline, and with no options the limit is 100 ms', () => {
  const stored = cache.length;
  expectJob(2, MAIN, 'loadConfig:1; exit 3');
  assert.match(expectJob(1, MAIN, 'loadConfig:200', { options: '', 'baseline-branch': '' }).printed, /limit of 100 ms/);
  assert.equal(cache.length, stored);
});

test('the load gets the port', () => {
  const load = `node -e 'fetch("http://127.0.0.1:" + process.argv[1] + "/slow")' $UVSCOPE_PORT`;
  assert.match(expectJob(1, PULL, '', { name: 'server', options: '', command: 'node gate.js server', load }).printed, /culprit +.*renderPage/);
});

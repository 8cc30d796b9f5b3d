// A marker is planted wherever a program can put text, and must be in no trace and no output.
//
// To extend it: a new place goes in programs/node/privacy.js and FILES, a new output in OUTPUTS.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const zlib = require('node:zlib');
const h = require('../support/harness');
const { eventually } = require('../support/live');
const attach = require('./attach-support');

h.needs('lttng', 'lttng-sessiond');
attach.needsPtrace();
const postject = path.join(h.root, 'node_modules/postject/dist/cli.js');
if (!fs.existsSync(postject)) h.skipFile('postject is not installed; run npm ci');

// A thread's name holds 15 bytes. The + is what percent-encoding changes.
const MARKER = 'Zq7privateXk+9w';
const CORE = MARKER.slice(0, 12);

/** The marker as it reads at each of base64's three alignments, without the characters at its ends. */
const inBase64 = [0, 1, 2].map((shift) => Buffer.from('.'.repeat(shift) + CORE).toString('base64').slice(4, 16));
const percentEncoded = Buffer.from(CORE).toString('hex').replace(/../g, '%$&');
const FORMS = [CORE, percentEncoded, ...inBase64].map((form) => form.toLowerCase());

/** Dropping zero bytes turns UTF-16 of either order into plain text. */
function holdsMarker(content) {
  const bytes = Buffer.from(content);
  const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? zlib.gunzipSync(bytes) : bytes;
  const text = plain.toString('latin1').replaceAll('\0', '').toLowerCase();
  return FORMS.some((form) => text.includes(form));
}

const filesIn = (folder) => h.run(['find', folder, '-type', 'f']).stdout.split('\n').filter(Boolean);

function printed(args, { statuses = [0], ...options } = {}) {
  const result = h.uvscope(args, { encoding: 'buffer', ...options });
  assert.ok(statuses.includes(result.status), `${args}: ${result.stderr}`);
  return result.stdout[0] === 0x1f ? result.stdout : Buffer.concat([result.stdout, result.stderr]);
}

function checked(trace) {
  const cwd = h.scratch();
  const args = ['check', trace, '--max-stall', '20ms', '--max-pool-wait', '1ms', '--github', '--junit', 'a', '--markdown', 'b'];
  const text = printed(args, { cwd, statuses: [1], env: { GITHUB_STEP_SUMMARY: 'c' } });
  return Buffer.concat([text, ...['a', 'b', 'c'].map((name) => fs.readFileSync(path.join(cwd, name)))]);
}

async function scraped(trace) {
  const child = h.start([h.uvscopePath, 'metrics', trace, '--listen', '0']);
  const [url] = /http:\S+\/metrics/.exec(await h.nextOutput(child));
  return eventually(async () => {
    const text = await (await fetch(url)).text();
    assert.match(text, /culprit="/);
    return text;
  }).finally(() => h.kill(child));
}

const exported = (format) => (trace) => printed(['export', trace, '-f', format, '-o', '-']);

const OUTPUTS = {
  text: (trace) => printed(['report', trace]),
  all: (trace) => printed(['report', '--all', trace]),
  json: (trace) => printed(['report', '--json', trace]),
  html: (trace) => printed(['report', '--html', '-', trace]),
  perfetto: exported('perfetto'),
  folded: exported('folded'),
  pprof: exported('pprof'),
  check: checked,
  top: (trace) => printed(['top', '--once', trace]),
  metrics: scraped,
};

async function leakingOutputs(trace) {
  const leaks = [];
  for (const [name, produce] of Object.entries(OUTPUTS)) {
    const output = await produce(trace);
    assert.ok(output.length > 0, `${name} is empty`);
    if (holdsMarker(output)) leaks.push(name);
  }
  return leaks;
}

async function assertPrivate(trace) {
  const leakingFiles = filesIn(trace).filter((file) => holdsMarker(file) || holdsMarker(fs.readFileSync(file)));
  assert.deepEqual([...leakingFiles, ...(await leakingOutputs(trace))], []);
}

const HOLD = 'function hold() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150); }';

test('the search finds the marker in each form, and in each output', async () => {
  for (const form of [`x${MARKER}`, `xy${MARKER}`, MARKER].flatMap((text) => [
    Buffer.from(text).toString('base64'), Buffer.from(text, 'utf16le'), encodeURIComponent(text), zlib.gzipSync(text),
  ])) {
    assert.ok(holdsMarker(form), String(form));
  }
  const inPath = `setTimeout(vm.runInThisContext('(${HOLD})', '/${CORE}.js'), 5)`;
  const { trace } = h.record(h.urgent([h.node, '-e', inPath]));
  assert.deepEqual(await leakingOutputs(trace), Object.keys(OUTPUTS));
});

const subject = h.script('privacy.js');

/** The file that each place's culprit is given. A relative one is in the program's folder. */
const FILES = {
  dataModule: '[data URL]',
  base64Module: '[data URL]',
  moduleQuery: './query.mjs',
  moduleFragment: './c#/what?.mjs',
  oddFile: './c#/a.js?b=1',
  loaderScheme: '[own URL]',
  password: 'HTTPS://example.invalid/a.js',
  longPassword: 'https://',
  blob: '[blob URL]',
  pathQuery: '/app/page.vue',
  sourceUrl: 'https://example.invalid/b.js',
  evaluated: subject,
  mapQuery: './original.ts',
  mapPassword: 'https://example.invalid/c.ts',
  mapData: '[data URL]',
  mapRoot: 'https://example.invalid/d.ts',
  mapFile: './maps/e.ts',
  mapInMemory: './f.ts',
  afterString: './afterString.js',
  afterEscape: './afterEscape.js',
  afterComment: './afterComment.js',
  dataWorker: '[data URL]',
  evalWorker: '[worker eval]',
  shellCommand: subject,
  childTitle: subject,
  regularExpression: subject,
  fileContents: subject,
  socketData: '/app/handler.js',
  requestPath: '/app/handler.js',
  http2Path: '/app/handler.js',
};

/** The culprits that are not named as their places are. */
const FUNCTIONS = { afterString: '(afterString callback)', afterEscape: '(anonymous)', afterComment: '(anonymous)' };

test('no place in a program leaks, and each keeps its culprit and line', async () => {
  const cwd = h.scratch({ [MARKER]: '' });
  const command = h.urgent([h.node, '--title', MARKER, subject, MARKER, `--key=${MARKER}`]);
  const env = { MARKER, [MARKER]: '1', UV_THREADPOOL_SIZE: '1', LTTNG_HOME: h.scratch() };
  const { trace, json, self, stderr } = h.record(command, { cwd, env, args: ['--lttng', '--detail', 'full'], report: ['--own-time'] });
  await assertPrivate(trace);
  assert.ok(filesIn(path.join(trace, 'lttng')).some((file) => fs.readFileSync(file).includes('dataModule')));
  assert.ok(!holdsMarker(stderr));
  assert.ok(!holdsMarker(printed(['doctor', '--', ...command], { cwd, env, statuses: [0, 1] })));

  const culprits = json.processes[0].loops.flatMap(({ stalls }) => stalls).flatMap(({ culprit }) => culprit ?? []);
  for (const place of self.places) {
    const file = FILES[place].replace(/^\./, cwd);
    const culprit = culprits.find((each) => each.function === (FUNCTIONS[place] ?? place) && each.file === file);
    assert.ok(culprit, `${place} in ${file} is not among ${JSON.stringify(culprits)}`);
    if (file !== subject) assert.equal(culprit.line, 2, place);
  }
  assert.ok(json.findings.some(({ kind }) => kind === 'pool-starvation'));
  const requests = json.culprits.flatMap((entry) => entry.requests).map(({ method, route }) => `${method} ${route}`);
  assert.deepEqual([...new Set(requests)].sort(), ['POST /', 'POST /orders/:id/:id/:id/:id/:id', 'PUT /carts/:id']);
});

test('a trace from before names were redacted leaks into no output', async () => {
  const trace = path.join(h.root, 'tests/traces/unredacted');
  assert.ok(filesIn(trace).some((file) => holdsMarker(fs.readFileSync(file))));
  assert.deepEqual(await leakingOutputs(trace), []);
  assert.equal(h.onlyStall(h.view(trace).main).culprit.file, '[data URL]');
});

test('attach keeps nothing of a title that overwrote the command line', async () => {
  const app = `process.title = process.argv[2] + ' ' + process.argv[2]; console.log('{}');
    process.stdin.on('data', () => setTimeout(() => (${HOLD})() ?? setTimeout(() => console.log('{}'), 20), 20));`;
  const cwd = h.scratch({ [MARKER]: '', 'app.js': app });
  const child = await attach.launch(h.urgent([h.node, 'app.js', MARKER, MARKER]), { cwd });
  const attachment = await attach.attach(child.pid);
  await child.order('hold');
  const { trace, stdout, stderr, main } = await attachment.stop();
  assert.equal(h.onlyStall(main).culprit.function, 'hold');
  assert.ok(!holdsMarker(stdout + stderr + printed(['doctor', String(child.pid)], { statuses: [0, 1] })));
  await assertPrivate(trace);
  await h.kill(child);
});

function succeed(command, cwd) {
  const result = h.run(command, { cwd });
  assert.equal(result.status, 0, result.stderr);
}

// The file that it compiles late must not be taken for the entry, which would hide the first stall.
const OWN_MAIN = `${HOLD}
  function main() {
    hold();
    setTimeout(() => (hold(), setTimeout(() => require('node:vm').runInThisContext('0', '/late.js'), 20)), 20);
  }`;

test('a single-executable app keeps no argument, and its start-up and stalls are right', async () => {
  const cwd = h.scratch({ [MARKER]: '', 'app.js': `${OWN_MAIN} main();`, 'sea.json': '{"main": "app.js", "output": "blob"}' });
  fs.copyFileSync(h.node, path.join(cwd, 'node')); // by its name, it could be Node itself
  succeed([h.node, '--experimental-sea-config', 'sea.json'], cwd);
  const fuse = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
  succeed([process.execPath, postject, 'node', 'NODE_SEA_BLOB', 'blob', '--sentinel-fuse', fuse], cwd);
  const { trace, process: traced, main } = h.record(h.urgent(['./node', MARKER]), { cwd });
  await assertPrivate(trace);
  assert.deepEqual([traced.script, h.onlyStall(main).culprit.function], [null, 'hold']);
  assert.ok(main.startup_ms >= 150, `start-up took ${main.startup_ms}`);
});

test("a snapshot's main function keeps no argument", async () => {
  const app = `${OWN_MAIN} require('node:v8').startupSnapshot.setDeserializeMainFunction(main);`;
  const cwd = h.scratch({ [MARKER]: '', 'app.js': app });
  succeed([h.node, '--snapshot-blob', 'blob', '--build-snapshot', 'app.js'], cwd);
  const { trace, process: traced, main } = h.record(h.urgent([h.node, '--snapshot-blob', 'blob', MARKER]), { cwd });
  assert.deepEqual([traced.script, h.onlyStall(main).phase], [null, 'timers']);
  assert.deepEqual(filesIn(trace).filter((file) => holdsMarker(fs.readFileSync(file))), []);
});

test('a trace is private, whatever the umask', () => {
  const { trace } = h.record(['sh', '-c', 'umask 0 && exec "$@"', 'sh', h.program('loops'), 'idle-handle']);
  const [folder] = fs.readdirSync(trace).map((name) => path.join(trace, name));
  const mode = (file) => fs.statSync(file).mode & 0o777;
  assert.deepEqual([mode(trace), mode(folder)], [0o700, 0o700]);
  assert.deepEqual(new Set(fs.readdirSync(folder).map((name) => mode(path.join(folder, name)))), new Set([0o600]));
});

test('a trace holds no argument, environment value or payload', () => {
  const code = `const fs = require('fs');
    setTimeout(function holdsThem() {
      const payload = ['secret', 'payload'].join('-');
      fs.writeFile('/dev/null', payload, () => {});
      require('crypto').pbkdf2(payload, payload, 200000, 64, 'sha512', () => {});
      require('child_process').execFileSync('sh', ['-c', 'sleep 0.2', 'secret-of-the-child'], { input: payload });
    }, 20);`;
  const script = path.join(h.scratch({ 'app.js': code }), 'app.js');
  const { trace } = h.record([h.node, '--title=secret-option', script, 'secret-argument'], {
    args: ['--detail', 'full'],
    env: { TOKEN: 'secret-value' },
  });
  const holds = (text) => h.run(['grep', '-rqF', text, trace]).status === 0;
  assert.deepEqual([holds('holdsThem'), holds('secret')], [true, false]);
});

// Frames have the names, files and lines that the user wrote. tests/apps/ has the real compilers.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const live = require('../support/live');

h.needs('cc');

const HOLD = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 110)';
const COMMENT = '//# sourceMappingURL=';

/** Runs each of `steps` in a turn of its own. */
const inTurns = (steps) => `(async () => {
  for (const step of ${steps}) await new Promise((done) => setTimeout(() => done(step()), 15));
})();`;

function record(files, main = 'main.js') {
  const cwd = typeof files === 'string' ? files : h.scratch(files);
  return { cwd, ...h.record(h.urgent([h.node, main]), { cwd, report: ['--own-time'] }) };
}

const stallsOf = ({ main }) => h.realStalls(main).sort((a, b) => a.start_ms - b.start_ms);

/** Each stall's culprit in the order of time, as "name file:line:column". */
const places = (result, cwd = result.cwd) =>
  stallsOf(result).map(({ culprit: { function: name, file, line, column } }) =>
    `${name} ${[path.relative(cwd, file), line, column].filter(Boolean).join(':')}`);

const textOf = (trace) => h.uvscope(['report', '--own-time', trace]).stdout;

/** A minified `t`, which was `priceOrder` and blocks on `line` of its original. */
function build(line) {
  const map = { version: 3, sources: ['../src/app.ts'], names: ['priceOrder'], mappings: `AAAA,SAASA,IA${'ACEGIKMOQ'[line - 1]}A` };
  return {
    'dist/app.js': `function t(){${HOLD}}module.exports=t;t.build=${line};\n${COMMENT}app.js.map\n`,
    'dist/app.js.map': JSON.stringify(map),
  };
}

function deploy(cwd, files) {
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(cwd, name), text);
}

test('built-ins have their JavaScript names, also under a dependency and under no code of the user', () => {
  const result = record({
    'node_modules/web/index.js': 'exports.json = function json(body) { return JSON.stringify(body); };',
    'main.js': `const { json } = require('web');
      const rows = Array.from({ length: 5e4 }, (_, i) => ({ i, text: 'row' + i }));
      const more = (start) => process.cpuUsage(start).user < 150e3;
      function send() { for (const start = process.cpuUsage(); more(start); ) json(rows); }
      function format() { for (const start = process.cpuUsage(); more(start); ) new Date().toLocaleString('de', { timeZone: 'UTC' }); }
      function match() { for (const start = process.cpuUsage(); more(start); ) /(a+)+b/.test('a'.repeat(19)); }
      setTimeout(Atomics.wait, 1, new Int32Array(new SharedArrayBuffer(4)), 0, 0, 110);
      ${inTurns('[send, format, match]')}`,
  });
  const text = textOf(result.trace);
  assert.match(text, /JSON\.stringify < json \(node_modules\/web\/index\.js:1\) < send \(main\.js:4\)/);
  assert.match(text, /Date\.toLocaleString < format \(main\.js:5\)/);
  assert.match(text, /RegExp\.\w+ < match \(main\.js:6\)/);
  assert.match(text, /in the runtime: Atomics\.wait < listOnTimeout/);
  assert.match(h.uvscope(['export', result.trace, '-f', 'folded', '-o', '-']).stdout, /;JSON\.stringify[; ]/);
});

test('an anonymous function is named by what holds it, and two on a line differ', () => {
  const source = [
    `const app = { get: (...args) => args.at(-1) }, __name = (f) => f, keep = (f) => f;`,
    `const route = app.get('/a(b', keep, async (request) => { ${HOLD}; });`,
    `const pair = [keep(() => ${HOLD}), keep(function () { ${HOLD}; })];`,
    `const wrapped = __name(() => ${HOLD}, 'wrapped');`,
    `app.assigned = function () { ${HOLD}; };`,
    `const bare = keep( // not(`,
    `  () => ${HOLD});`,
    inTurns('[route, ...pair, wrapped, app.assigned, bare]'),
  ];
  assert.deepEqual(places(record({ 'main.js': source.join('\n') })), [
    '(app.get callback) main.js:2:15',
    '(keep callback) main.js:3:15',
    `(keep callback) main.js:3:${source[2].lastIndexOf('keep') + 1}`,
    'wrapped main.js:4',
    'app.assigned main.js:5',
    '(anonymous) main.js:7:3',
  ]);
});

test('a line is shown only if it is that line of the file', () => {
  const held = (name) => `module.exports = function ${name}() {\n  ${HOLD};\n};\n`;
  const result = record({
    'compiled.js': held('compiled'),
    'wrapped.js': held('wrapped'),
    'unicode.js': `\ufeff// caf\u00e9 \u{1f600}\r\n${held('unicode')}`,
    'bundle.js': `const text="${'x'.repeat(300)}";module.exports=function t(){${HOLD}};`,
    'joined.js': `${held('joined')}${COMMENT}part.map\nmodule.exports.more = 1;`,
    'part.map': JSON.stringify({ version: 3, sources: ['part.ts'], mappings: 'AAAA;AAMA' }),
    'main.js': `function load(name, before) {
        const file = require.resolve(name), module = {};
        require('vm').runInThisContext('(module) => {' + before + require('fs').readFileSync(file) + '\\n}', file)(module);
        return module.exports;
      }
      ${inTurns(`[load('./compiled', '\\n'), load('./wrapped', ''), ...['./unicode', './bundle', './joined'].map(require)]`)}`,
  });
  const [compiled, wrapped, unicode, bundle, joined] = places(result);
  assert.deepEqual(
    [compiled, wrapped, unicode, joined],
    ['compiled compiled.js', 'wrapped wrapped.js:2', 'unicode unicode.js:3', 'joined joined.js:2'],
  );
  assert.equal(bundle, `t bundle.js:1:${fs.readFileSync(path.join(result.cwd, 'bundle.js'), 'utf8').indexOf('wait') + 1}`);
  assert.ok(textOf(result.trace).includes(`t (${bundle.slice(2)})`));
});

test('a deploy changes no earlier answer, and a running metrics has each build right', async (t) => {
  const cwd = h.scratch({ ...build(3), 'main.js': inTurns(`[require('./dist/app')]`) });
  const { trace, ...first } = record(cwd);
  assert.deepEqual(places(first), ['priceOrder src/app.ts:3']);
  const { when } = await live.exporter(t, trace);
  const blamed = (label) => when(({ sum }) => sum('uvscope_culprit_seconds_total', label));
  await blamed('priceOrder (src/app.ts)');

  const next = build(7);
  deploy(cwd, { ...next, 'dist/app.js.map': next['dist/app.js.map'].replace('priceOrder', 'priceCart') });
  assert.deepEqual(places(h.view(trace, '--own-time'), cwd), ['priceOrder src/app.ts:3']);
  h.run(h.urgent(['env', `LD_PRELOAD=${h.shim}`, `UVSCOPE_DIR=${trace}`, h.node, 'main.js']), { cwd });
  await blamed('priceCart (src/app.ts)');
});

test('a process that outlives a deploy never takes the new map for its old code', () => {
  const rebuild = `() => Object.entries(${JSON.stringify(build(7))}).forEach((file) => require('fs').writeFileSync(...file))`;
  const run = (steps) => places(record({
    ...build(3),
    'main.js': `const old = require('./dist/app'), rebuild = ${rebuild};
      const reloaded = () => (delete require.cache[require.resolve('./dist/app')], require('./dist/app')());
      ${inTurns(steps)}`,
  }));
  assert.deepEqual(run('[old, rebuild, old, reloaded]'), [3, 3, 7].map((line) => `priceOrder src/app.ts:${line}`));
  assert.deepEqual(run('[rebuild, old]'), ['t dist/app.js']);
});

test("an addon's own library is no part of the runtime, whatever its name starts with", () => {
  const cwd = h.scratch({
    'rtsp.c': '#include <poll.h>\nint stream(void) { return poll(0, 0, 110) + 1; }',
    'addon.c': `#include "node_api.h"
      int stream(void);
      static void *call(void *env, void *info) { return stream() ? 0 : env; }
      void *napi_register_module_v1(void *env, void *exports) { export_function(env, exports, "call", call); return exports; }`,
    'main.js': inTurns(`[require('./addon.node').call]`),
  });
  const includes = ['tests/stacks', 'shim'].map((folder) => `-I${path.join(h.root, folder)}`);
  for (const args of [['-g', 'rtsp.c', '-o', 'librtsp.so'], [...includes, 'addon.c', '-o', 'addon.node', '-L.', '-lrtsp', `-Wl,-rpath,${cwd}`]]) {
    const { status, stderr } = h.run(['cc', '-shared', '-fPIC', ...args], { cwd });
    assert.equal(status, 0, stderr);
  }
  assert.deepEqual(places(record(cwd)), ['stream rtsp.c:2']);
});

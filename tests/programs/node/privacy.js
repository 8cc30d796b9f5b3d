// Puts the text of $MARKER wherever a program can put text, and holds up a loop in each place.
// To add a place, add an entry to PLACES, and its culprit's file to privacy.test.js.
'use strict';
const { execFileSync, execSync } = require('node:child_process');
const crypto = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const http2 = require('node:http2');
const Module = require('node:module');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { pathToFileURL } = require('node:url');
const { promisify } = require('node:util');
const vm = require('node:vm');
const { Worker } = require('node:worker_threads');

const { MARKER } = process.env;
const HOLD_MS = 80;

/** A function that blocks on its second line. */
const source = (name) => `function ${name}(held = '${MARKER}') {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${HOLD_MS}); return held; }`;
const asModule = (name) => `export default ${source(name)}`;
// It computes, since a Worker in Atomics.wait is idle.
const asWorker = (name) => `function ${name}(held = '${MARKER}') {
  for (const start = process.cpuUsage(); process.cpuUsage(start).user < ${HOLD_MS * 1500}; ); return held; }; setTimeout(${name}, 5)`;
const encoded = (text) => `data:text/javascript,${encodeURIComponent(text)}`;
const base64 = (text) => Buffer.from(text).toString('base64');
const imported = async (url) => (await import(url)).default;
const named = (filename) => (name) => vm.runInThisContext(`(${source(name)})`, { filename });

function write(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
  return path.resolve(file);
}

/** Its map's name for the function, in column 26, is no identifier. */
const mapOf = (original, sourceRoot) => JSON.stringify(
  { version: 3, sourceRoot, sources: [original], sourcesContent: [MARKER], names: [MARKER], mappings: 'AAAAA,0BAAAA;AACAA' });
const inline = (map) => `data:application/json;base64,${base64(map)}`;
const withMap = (url, name) => `module.exports = ${source(name)}\n//# sourceMappingURL=${url}\n`;
const mappedTo = (...original) => (name) => require(write(`${name}.js`, withMap(inline(mapOf(...original)), name)));

/** An anonymous function, after text that looks like a call. */
const passed = (before) => (name) => require(write(`${name}.js`,
  `const ${name} = (...all) => all.at(-1); module.exports = ${name}(${before} ${source('')});`));

const inWorker = (start) => async (name) => void (await once(start(name), 'exit'));

async function post(target, handler) {
  const server = http.createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const options = { host: '127.0.0.1', port: server.address().port, path: target, agent: false };
  const request = http.request({ ...options, method: 'POST', auth: `me:${MARKER}`, headers: { cookie: MARKER, [MARKER]: MARKER } });
  const [response] = await once(request.end(MARKER), 'response');
  await once(response.resume(), 'end');
  server.close();
}

const HOOKS = `
  export const resolve = (url, context, next) => url.startsWith('own:') ? { url, shortCircuit: true } : next(url, context);
  export const load = (url, context, next) =>
    url.startsWith('own:') ? { format: 'module', source: atob(url.slice(4)), shortCircuit: true } : next(url, context);`;

/** Each gets its own name, and gives a function of that name to call, unless it has blocked already. */
const PLACES = {
  dataModule: (name) => imported(encoded(asModule(name))),
  base64Module: (name) => imported(`DATA:text/javascript;base64,${base64(asModule(name))}`),
  moduleQuery: (name) => imported(`${pathToFileURL(write('query.mjs', asModule(name)))}?key=${MARKER}`),
  moduleFragment: (name) => imported(`${pathToFileURL(write('c#/what?.mjs', asModule(name)))}#${MARKER}`),
  oddFile: (name) => require(write('c#/a.js?b=1', `module.exports = ${source(name)}`)),
  loaderScheme(name) {
    if (!Module.register) return named(`own:${base64(asModule(name))}`)(name);
    Module.register(encoded(HOOKS));
    return imported(`own:${base64(asModule(name))}`);
  },
  password: named(`HTTPS://${MARKER}:${MARKER}@example.invalid/a.js?${MARKER}#${MARKER}`),
  longPassword: named(`https://${MARKER.repeat(200)}@example.invalid/a.js`),
  blob: named(`blob:https://example.invalid/${MARKER}`),
  pathQuery: named(`/app/page.vue?key=${MARKER}`),
  sourceUrl: (name) => (0, eval)(`(${source(name)})\n//# sourceURL=https://example.invalid/b.js?${MARKER}`),
  evaluated(name) {
    const made = new Function(`return ${source(name)}`)();
    return function evaluated() { return made(MARKER); };
  },
  mapQuery: mappedTo(`original.ts?key=${MARKER}`),
  mapPassword: mappedTo(`https://me:${MARKER}@example.invalid/c.ts#${MARKER}`),
  mapData: mappedTo(`data:text/plain,${MARKER}`),
  mapRoot: mappedTo('d.ts', `https://me:${MARKER}@example.invalid/`),
  mapFile(name) {
    write('maps/e.map', mapOf('e.ts'));
    return require(write(`${name}.js`, withMap(`maps/e.map?key=${MARKER}`, name)));
  },
  mapInMemory: (name) =>
    vm.compileFunction(withMap(inline(mapOf('f.ts')), name).replace('module.exports =', 'return'), [], { filename: write('f.ts', MARKER) })(),
  afterString: passed(`"${MARKER}(", '${MARKER}(',`),
  afterEscape: passed(`'${MARKER.slice(0, 12)}(\\'',`),
  afterComment: passed(`/* ${MARKER.slice(0, 12)}( */`),
  dataWorker: inWorker((name) => new Worker(new URL(encoded(asWorker(name))), { name: MARKER, workerData: MARKER })),
  evalWorker: inWorker((name) => new Worker(asWorker(name), { eval: true, name: MARKER, argv: [MARKER] })),
  shellCommand: () => function shellCommand() { execSync(`sleep ${HOLD_MS / 1000}; : ${MARKER}`, { input: MARKER }); },
  childTitle: () => function childTitle() {
    const code = `process.title = '${MARKER}'; setTimeout(() => {}, ${HOLD_MS})`;
    execFileSync(process.execPath, ['-e', code, write(MARKER, '')], { argv0: MARKER });
  },
  regularExpression: () => function regularExpression() {
    for (const end = Date.now() + HOLD_MS; Date.now() < end; ) new RegExp(`(a+)+b|${MARKER}`).test('a'.repeat(18));
  },
  fileContents() {
    const file = write('data', JSON.stringify({ [MARKER]: MARKER.repeat(1000) }));
    return function fileContents() {
      for (const end = Date.now() + HOLD_MS; Date.now() < end; ) JSON.parse(fs.readFileSync(file, 'utf8'));
    };
  },
  async socketData(name) {
    const block = named('/app/handler.js')(name);
    await post(`/?key=${MARKER}`, (request, response) => response.end(block(request.url)));
  },
  requestPath(name) {
    const block = named('/app/handler.js')(name);
    const segments = [MARKER, encodeURIComponent(MARKER), `${MARKER}@example.invalid`, `cart;key=${MARKER}`, MARKER.repeat(50)];
    return post(`http://me:${MARKER}@${MARKER}.invalid/orders/${segments.join('/')}?${MARKER}`, async (request, response) => {
      await once(request.resume(), 'end');
      response.end(block(request.url));
    });
  },
  async http2Path(name) {
    const block = named('/app/handler.js')(name);
    const server = http2.createServer((request, response) => response.end(block(request.url)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const session = http2.connect(`http://127.0.0.1:${server.address().port}`);
    for (const method of ['PUT', MARKER]) {
      const headers = { ':method': method, ':path': `/carts/${MARKER}?${MARKER}`, ':authority': MARKER, cookie: MARKER };
      await once(session.request(headers).end(MARKER).resume(), 'end');
    }
    session.close();
    server.close();
  },
};

/** The pool has one worker, so the write waits behind the hashes. */
function starvePool() {
  const hashes = Array.from({ length: 4 }, () => promisify(crypto.pbkdf2)(MARKER, MARKER, 100_000, 64, 'sha512'));
  return Promise.all([...hashes, fs.promises.writeFile('data', MARKER)]);
}

async function main() {
  process.title = `server ${MARKER}`;
  fs.writeFileSync('/proc/thread-self/comm', MARKER);
  for (const [name, plant] of Object.entries(PLACES)) {
    const block = await plant(name);
    if (block) await new Promise((resolve) => setTimeout(() => resolve(block()), 5));
    await sleep(5);
  }
  await starvePool();
  console.log(JSON.stringify({ places: Object.keys(PLACES) }));
}

main();

// Builds the three packages, and has an unprivileged user run each, away from the checkout.
// ./dev clean-root does what would change this machine: apt install, and a build from a clone.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { after, test } = require('node:test');
const h = require('../support/harness');

if (/^UVSCOPE_SANITIZE:STRING=./m.test(fs.readFileSync(`${h.build}/CMakeCache.txt`, 'utf8'))) {
  console.log('a sanitized build is not packaged');
  process.exit(77);
}
h.needs('bwrap', 'cpack', 'dpkg-shlibdeps', 'lttng', 'musl-gcc', 'npm', 'patchelf', 'script');

process.umask(0o022);
const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'uvscope-packages-')));
after(() => fs.rmSync(home, { recursive: true }));
fs.chmodSync(home, 0o777);
// The Node that runs this may lie where the user cannot reach it.
const node = `${home}/bin/node`;
fs.cpSync(process.execPath, node);
fs.cpSync(h.script('packages.js'), `${home}/app.js`);
fs.cpSync(h.program('phases-static'), `${home}/phases`);
const user = {
  ...(process.getuid() === 0 && { uid: 65534, gid: 65534 }),
  cwd: home,
  env: { HOME: home, TMPDIR: home, PATH: `${home}/bin:${process.env.PATH}`, npm_config_cache: `${home}/cache` },
};

function succeed(command, options = user) {
  const result = h.run(command, options);
  assert.equal(result.status, 0, `${command.join(' ')}\n${result.stdout}${result.stderr}`);
  return result.stdout;
}

const listFiles = (folder) =>
  succeed(['find', folder, '!', '-type', 'd', '-printf', '%P\n'], {}).trim().split('\n').sort();
const linkedBy = (file) => succeed(['ldd', file], {}).match(/\/\S+(?= \(0x)/g);

succeed(['cmake', '--install', h.build, '--prefix', `${home}/plain`], {});
succeed(['cpack', '--config', `${h.build}/CPackConfig.cmake`, '-B', `${home}/out`], {});
const [deb, tarball, npmPackage] = ['.deb', '.tar.gz', '.tgz'].map((ending) =>
  path.join(home, 'out', fs.readdirSync(`${home}/out`).find((name) => name.endsWith(ending))),
);
const unpacked = `${home}/moved here`;
succeed(['mkdir', unpacked]);
succeed(['tar', 'xf', tarball, '-C', unpacked, '--strip-components=1']);
succeed(['dpkg-deb', '--extract', deb, `${home}/deb`]);
succeed(['mkdir', 'project']);
succeed(['npm', 'install', '--offline', '--prefix', 'project', npmPackage]);
const launcher = `${home}/project/node_modules/.bin/uvscope`;

/** Runs what follows in a root with nothing but `home` and these files. */
function rootWith(...files) {
  const mounts = files.flatMap((file) => ['--ro-bind-try', file, file]);
  return ['bwrap', '--proc', '/proc', '--dev', '/dev', '--bind', home, home, ...mounts];
}
const libc = linkedBy(h.shim);
const libm = libc.find((file) => file.includes('/libc.so')).replace('libc.so', 'libm.so');
const rootWithNode = rootWith(...libc, ...linkedBy(node), '/usr/share/nodejs');

let traces = 0;
const newTrace = () => `${home}/trace-${++traces}`;

/** Records app.js with a package's command, which must then report its stall and its job. */
function assertDoesTheJob(uvscope, options = user) {
  const trace = newTrace();
  const self = JSON.parse(succeed([...uvscope, 'record', '-o', trace, '--', node, `${home}/app.js`], options));
  assert.notEqual(fs.statSync(trace).uid, 0);
  const { processes } = JSON.parse(succeed([...uvscope, 'report', '--json', trace], options));
  assert.deepEqual(processes.map(({ unmeasured }) => unmeasured), [[]]);
  const { stalls } = processes[0].loops.find(({ role }) => role === 'main');
  const stall = stalls.find(({ culprit }) => culprit?.function === 'holdTheLoop');
  assert.equal(stall?.phase, 'timers', JSON.stringify(stalls));
  assert.ok(stall.duration_ms >= self.blocked - 1);
  assert.equal(h.kindOf(processes[0].pool, 'fs.stat').jobs, 1);
}

test('the .deb does the job, and depends on what the shim loads by name', () => {
  assertDoesTheJob([`${home}/deb/usr/bin/uvscope`]);
  const depends = succeed(['dpkg-deb', '--field', deb, 'Depends']);
  for (const name of ['libunwind8', 'libglib2', 'liblttng-ust', ...(process.arch === 'x64' ? ['libzydis'] : [])]) {
    assert.ok(depends.includes(name), `${name} is not in ${depends}`);
  }
});

test('the tarball does the job from a path with a space, where only Node is installed', () => {
  assertDoesTheJob([...rootWithNode, `${unpacked}/bin/uvscope`]);
});

test('npx does the job, and the Node of the launcher is not in the trace', () => {
  assertDoesTheJob(['npx', '--offline', 'uvscope'], { ...user, cwd: `${home}/project` });
  const { scripts, dependencies } = require(`${home}/project/node_modules/uvscope/package.json`);
  assert.deepEqual([scripts, dependencies], [undefined, undefined]);
});

test('each package has all that is installed, and npm drops nothing of the tarball', () => {
  const inTarball = listFiles(unpacked);
  const inDeb = listFiles(`${home}/deb/usr`).map((file) =>
    file.replace(/\.gz$/, '').replace('zsh/vendor-completions', 'zsh/site-functions'),
  );
  const lacking = (file) => !inTarball.includes(file) || !inDeb.includes(file);
  assert.deepEqual(listFiles(`${home}/plain`).filter(lacking), []);
  const platform = `${home}/project/node_modules/uvscope/platforms/linux-${process.arch}`;
  assert.deepEqual(listFiles(platform), inTarball);
});

test('the shim copied alone names the JavaScript at fault, and says what it lacks', () => {
  fs.cpSync(`${unpacked}/lib/libuvscope.so`, `${home}/alone/libuvscope.so`);
  const trace = newTrace();
  const variables = ['--setenv', 'LD_PRELOAD', `${home}/alone/libuvscope.so`, '--setenv', 'UVSCOPE_DIR', trace];
  const program = `${home}/alone/compute.js`;
  fs.writeFileSync(program, `const threads = require('node:worker_threads');
    setTimeout(function compute() {
      for (const start = process.cpuUsage(); process.cpuUsage(start).user < 4e5; ) JSON.parse('[1, 2]');
      if (threads.isMainThread) new threads.Worker(__filename).on('exit', () => require('${home}/app.js'));
    }, 200);`);
  succeed([...rootWithNode, ...variables, node, program]);
  const { loops } = h.view(trace).process;
  for (const { stalls } of ['main', 'worker'].map((name) => loops.find(({ role }) => role === name))) {
    const frames = stalls.flatMap(({ stack }) => stack.filter((frame) => frame.function === 'compute'));
    assert.deepEqual([frames[0]?.file, frames[0]?.line], [program, 3]);
  }
  const asleep = loops.flatMap(({ stalls }) => stalls).find(({ culprit }) => culprit?.function === 'holdTheLoop');
  assert.equal(asleep?.culprit.line, h.lineOf(`${home}/app.js`, 'Atomics.wait'));
  const text = h.uvscope(['report', trace]).stdout;
  for (const lacking of ['libunwind', ...(process.arch === 'x64' ? ['Zydis'] : [])]) assert.ok(text.includes(lacking), text);
});

test('lib/ alone gives a shim with no gaps in a root that has only libc, and its copies are why', () => {
  fs.cpSync(`${unpacked}/lib`, `${home}/slim`, { recursive: true });
  function recordInSlimRoot() {
    const trace = newTrace();
    const variables = ['--setenv', 'LD_PRELOAD', `${home}/slim/libuvscope.so`, '--setenv', 'UVSCOPE_DIR', trace];
    succeed([...rootWith(...libc), ...variables, `${home}/phases`]);
    return JSON.parse(succeed([...rootWith(...libc, libm), `${unpacked}/bin/uvscope`, 'report', '--json', trace]));
  }
  const [{ unmeasured, loops }] = recordInSlimRoot().processes;
  assert.deepEqual(unmeasured, []);
  assert.ok(loops[0].phases_ms.timers >= 100);
  assert.ok(loops[0].stalls.some(({ stack }) => stack.some((frame) => frame.function === 'on_timer')));
  fs.rmSync(`${home}/slim/uvscope`, { recursive: true });
  assert.notDeepEqual(recordInSlimRoot().processes[0].unmeasured, []);
});

test('the tarball reads an LTTng trace with plugins of its own', () => {
  const trace = newTrace();
  const command = `${unpacked}/bin/uvscope`;
  succeed([command, 'record', '-q', '--lttng', '-o', trace, '--', `${home}/phases`]);
  const inSlimRoot = succeed([...rootWith(...libc, libm), command, 'report', '--json', `${trace}/lttng`]);
  assert.ok(JSON.parse(inSlimRoot).processes[0].loops[0].phases_ms.timers >= 100);
});

test('the tarball attaches with no gaps to a process whose root lacks its libraries', async (context) => {
  const code = 'console.log(process.pid); process.stdin.resume(); setInterval(() => {}, 20).unref()';
  const child = h.start([...rootWithNode, node, '-e', code], user);
  const trace = newTrace();
  const pid = (await h.nextOutput(child)).trim();
  const result = h.run([`${unpacked}/bin/uvscope`, 'attach', pid, '-q', '-d', '300ms', '-o', trace]);
  child.stdin.end();
  assert.deepEqual(await child.exited, [0, null]);
  if (/no permission/.test(result.stderr)) return h.cannotRun(context, 'ptrace is not allowed');
  assert.equal(result.status, 0, result.stderr);
  assert.deepEqual(h.view(trace).process.unmeasured, []);
});

test('a host that loads a library which the shim also carries gets its own', () => {
  const names = fs.readdirSync(`${unpacked}/lib/uvscope`).flatMap((name) => /lib.*\.so.*/.exec(name) ?? []);
  // They are no addons, so Node unloads them again; the loader's log says which files it took.
  const load = `for (const name of ${JSON.stringify(names)}) try { process.dlopen({ exports: {} }, name); } catch {}`;
  const command = [`${unpacked}/bin/uvscope`, 'record', '-q', '-o', newTrace(), '--', 'env', 'LD_DEBUG=files'];
  const { stderr } = h.run([...command, node, '-e', load], user);
  const started = [...stderr.matchAll(/calling init: .*\/(\S+)/g)].map(([, name]) => name);
  assert.ok(names.length >= 2);
  for (const name of names) {
    assert.ok(started.includes(`uvscope-${name}`) && started.includes(name), `${name} among ${started}`);
  }
});

test('every module of the command loads with only libc, and every library has its licence', () => {
  const loader = libc.find((file) => file.includes('/ld-'));
  const bundled = `${unpacked}/libexec/uvscope`;
  const modules = fs.readdirSync(`${unpacked}/lib`).filter((name) => /^libuvscope-(?!lttng)/.test(name));
  for (const name of modules) {
    succeed([...rootWith(...libc, libm), loader, '--library-path', bundled, '--list', `${unpacked}/lib/${name}`]);
  }
  for (const folder of [bundled, ...['glibc', 'lib/uvscope', 'lib/musl/uvscope'].map((name) => `${unpacked}/${name}`)]) {
    const sources = fs.readFileSync(`${folder}/licenses/SOURCES.txt`, 'utf8');
    assert.match(sources, /apt-get source/);
    for (const [, name] of sources.matchAll(/^(\S+): /gm)) {
      assert.match(fs.readFileSync(`${folder}/licenses/${name}.txt`, 'utf8'), /copyright/i);
    }
  }
  // Only this is compiled in.
  assert.deepEqual(fs.readdirSync(`${unpacked}/share/doc/uvscope/licenses`), ['uplot.txt']);
});

test('docs/dependencies.md names every library that is linked', () => {
  const documented = fs.readFileSync(`${h.root}/docs/dependencies.md`, 'utf8');
  const files = listFiles(`${home}/deb/usr`).filter((file) => /^(bin|lib)\//.test(file));
  const direct = succeed(['objdump', '-p', ...files], { cwd: `${home}/deb/usr` });
  for (const [, name] of direct.matchAll(/NEEDED +(lib(?!(?:c|m|dl|pthread)\.|lttng-ust-)\S+?)\.so/g)) {
    assert.ok(documented.includes(`\`${name}\``), `docs/dependencies.md lacks ${name}`);
  }
});

const launch = (code) => [launcher, 'record', '-q', '-o', newTrace(), '--', node, '-e', code];
const countSignal = (name) =>
  `let n = 0; process.on('${name}', () => n++ || setTimeout(() => process.exit(40 + n), 300));
   console.log(process.stdin.isTTY, process.stdout.isTTY); setTimeout(() => {}, 60000)`;

test('the launcher passes on input, the exit status and signals', async () => {
  const echoed = h.run(launch('process.stdin.pipe(process.stdout); process.exitCode = 7'), { ...user, input: 'hi' });
  assert.deepEqual([echoed.status, echoed.stdout], [7, 'hi']);
  assert.equal(h.run(launch('process.kill(process.pid, "SIGTERM")'), user).signal, 'SIGTERM');
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGUSR1']) {
    const child = h.start(launch(countSignal(signal)), { ...user, detached: true });
    await h.nextOutput(child);
    child.kill(signal);
    assert.deepEqual(await child.exited, [41, null], signal);
  }
});

test('under the launcher the program has the terminal, and one Ctrl-C arrives once', async () => {
  const line = launch(countSignal('SIGINT')).map((word) => `"${word}"`).join(' ');
  const env = { ...user.env, SHELL: '/bin/sh', NO_COLOR: '1' };
  const child = h.start(['script', '-qec', `exec ${line}`, '/dev/null'], { ...user, env });
  assert.match(await h.nextOutput(child), /true true/);
  child.stdin.write('\x03');
  assert.deepEqual(await child.exited, [41, null]);
});

test('the launcher names a platform that it has nothing for', () => {
  const disguise = 'Object.defineProperty(process, "platform", { value: "win32" })';
  const result = h.run([node, '-e', `${disguise}; require(${JSON.stringify(launcher)})`], user);
  assert.equal(result.status, 2);
  assert.match(result.stderr, /is for linux-\w+, and this is win32-/);
});

const versionsAskedBy = (file) =>
  succeed(['objdump', '-p', file], {}).split('Version References')[1]?.match(/\bGLIBC_\S+/g) ?? [];
const isProgram = (file) => fs.readFileSync(file).toString('latin1', 0, 4) === '\x7fELF';

test('what enters a program asks for nothing newer than glibc 2.17', () => {
  const inTarball = listFiles(`${unpacked}/lib`).filter((file) => !file.includes('-http')).map((file) => `${unpacked}/lib/${file}`);
  const files = [`${home}/deb/usr/lib/libuvscope.so`, `${unpacked}/bin/uvscope`, ...inTarball].filter(isProgram);
  assert.ok(files.length >= 10 && versionsAskedBy(files[0]).length);
  for (const file of files) {
    const isNewer = (version) => version.localeCompare('GLIBC_2.17', 'en', { numeric: true }) > 0;
    // If this names the shim, cmake/old-glibc.cmake or shim/os/libc_names_linux.c lacks a function.
    assert.deepEqual(versionsAskedBy(file).filter(isNewer), [], file);
  }
  assert.equal(fs.readFileSync(`${unpacked}/lib/uvscope/oldest-glibc`, 'utf8'), '2.17\n');
});

test('the command and all its modules run where there is no C library', () => {
  assert.match(succeed([...rootWith(), `${unpacked}/bin/uvscope`, '--version']), /^uvscope /);
  const bundled = fs.readdirSync(`${unpacked}/libexec/uvscope`).filter((name) => name.includes('.so'));
  const loader = [`${unpacked}/glibc/uvscope`, '--library-path', `${unpacked}/glibc:${unpacked}/libexec/uvscope`];
  for (const file of ['lib/libuvscope-http.so', ...bundled.map((name) => `libexec/uvscope/${name}`)]) {
    assert.doesNotMatch(succeed([...rootWith(), ...loader, '--list', `${unpacked}/${file}`]), /not found/);
  }
});

// Headless Chromium, and what else the HTML and export tests share.
'use strict';
const assert = require('node:assert/strict');
const path = require('node:path');
const { after } = require('node:test');
const { pathToFileURL } = require('node:url');
const h = require('./harness');

/** A development dependency, without which the file cannot run. */
function needsModule(name) {
  try {
    require.resolve(name);
  } catch {
    h.skipFile(`${name} is not installed; run npm ci`);
  }
  return require(name);
}

h.needs('chromium');
const { chromium } = needsModule('playwright-core');

let browser;
let tab;
after(() => browser?.close());

/** The one tab, blank and as new. Another would take a process of its own. */
async function blankPage() {
  browser ??= await chromium.launch({
    executablePath: h.run(['sh', '-c', 'command -v chromium']).stdout.trim(),
    chromiumSandbox: process.getuid() !== 0,
    args: ['--disable-gpu', '--disable-quic'],
  });
  tab ??= await browser.newPage();
  for (const event of ['console', 'pageerror', 'request']) tab.removeAllListeners(event);
  await tab.goto('about:blank');
  await tab.setViewportSize({ width: 1280, height: 900 });
  await tab.emulateMedia({ colorScheme: 'light' });
  return tab;
}

/** Opens a report, which by the end of the test must have logged nothing and asked for nothing. */
async function openReport(t, file, { hash = '' } = {}) {
  const page = await blankPage();
  const url = pathToFileURL(file).href;
  const complaints = [];
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.stack));
  page.on('request', (request) => request.url() !== url && complaints.push(request.url()));
  t.after(() => assert.deepEqual(complaints, []));
  await page.goto(url + hash);
  return page;
}

/** Writes the HTML report on a trace, and returns its path. */
function htmlOf(trace, ...args) {
  const file = path.join(h.scratch(), 'report.html');
  const result = h.uvscope(['report', trace, '--html', file, ...args]);
  assert.equal(result.status, 0, result.stderr);
  return file;
}

const dataOf = async (page) => JSON.parse(await page.textContent('#data'));

/** Records a scenario of html-subjects.js. */
const recordSubject = (args, options) =>
  h.record(h.urgent([h.node, h.script('html-subjects.js'), ...[args].flat()]), options);

/** The trace of support/long_trace.c. */
function longTrace({ seconds, processes = 1, loops = 1, detailedTurns = 0 }) {
  const trace = path.join(h.scratch(), 'trace');
  const numbers = [seconds, processes, loops, detailedTurns].map(String);
  assert.equal(h.run([h.program('long-trace'), trace, ...numbers]).status, 0);
  return trace;
}

const AWKWARD_NAME = '</script><img src=x onerror=alert(1)><!-- "a\'; b\n\x1b[31m é漢\u202e&amp;';
// As it reads where control characters are spelled out.
const AWKWARD_NAME_SHOWN =
  '</script><img src=x onerror=alert(1)><!-- "a\'; b\\x0a\\x1b[31m é漢\\u202e&amp;';

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

module.exports = {
  AWKWARD_NAME,
  AWKWARD_NAME_SHOWN,
  blankPage,
  dataOf,
  htmlOf,
  longTrace,
  needsModule,
  openReport,
  recordSubject,
  sum,
};

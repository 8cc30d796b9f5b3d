// The HTML report of real programs, in a real browser.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const h = require('../support/harness');
const b = require('../support/browser');
const { eventually } = require('../support/live');

const troubled = b.recordSubject('troubled', { args: ['--detail', 'full'] });
const healthy = b.recordSubject('healthy');
const troubledPage = b.htmlOf(troubled.trace);
const slowStall = troubled.main.stalls.find(({ culprit }) => culprit?.function === 'slowHandler');

const UNITS = { ms: 1, s: 1000, '%': 0.01, '': 1 };

/** Asserts that a text such as "1.2 s" or "1,200" is this number, rounded. */
function reads(text, expected) {
  if (expected === null) return assert.equal(text, 'n/a');
  const [, below, digits, decimals = '', unit] =
    /^(<?)([\d,]+(?:\.(\d+))?) ?(ms|s|%|)$/.exec(text) ?? assert.fail(text);
  const slack = ((below ? 1 : 0.51) * UNITS[unit]) / 10 ** decimals.length;
  h.near(Number(digits.replaceAll(',', '')) * UNITS[unit], expected, slack, text);
}

// Playwright's own waiting polls with eval, which the page's policy forbids.
const untilTrue = (page, expression) =>
  eventually(async () => assert.ok(await page.evaluate(expression), expression));

const factsOf = (page, selector) =>
  page.$$eval(`${selector} .facts > div`, (rows) =>
    Object.fromEntries(rows.map((row) => [...row.children].map((cell) => cell.textContent))),
  );

const rowsOf = (page, selector) =>
  page
    .locator(`${selector} tbody`)
    .first()
    .evaluate((body) =>
      [...body.rows].map((row) => [...row.cells].map((cell) => cell.textContent)),
    );

/** What the time axis has in view, in milliseconds. */
const rangeOf = async (page) =>
  (await page.textContent('#range')).split(' to ').map((text) => 1000 * parseFloat(text));

/** The point of a chart at a time, and a share of the way down. */
async function pointOn(page, chart, ms, down = 0.5) {
  const area = page.locator(`#${chart} .u-over`).first();
  await area.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await area.boundingBox();
  const [start, end] = await rangeOf(page);
  return [x + (width * (ms - start)) / (end - start), y + height * down];
}

const withoutKeys = (json, ...keys) =>
  JSON.parse(JSON.stringify(json, (key, value) => (keys.includes(key) ? undefined : value)));

test('the page holds the JSON report, and shows its numbers', async (t) => {
  const page = await b.openReport(t, troubledPage);
  const { json, main, pool } = troubled;
  const expected = withoutKeys(json, 'stack');
  expected.processes[0].loops = expected.processes[0].loops.filter(({ role }) => role === 'main');
  assert.deepEqual(withoutKeys((await b.dataOf(page)).report, 'view'), expected);

  assert.match(await page.textContent('h1'), RegExp(json.verdict));
  const findings = await page.locator('.finding').allTextContents();
  assert.equal(findings.length, json.findings.length);
  json.findings.forEach(({ summary, advice }, i) =>
    assert.ok(findings[i].includes(summary) && findings[i].includes(advice)),
  );

  const facts = await factsOf(page, 'body');
  for (const [name, ms] of Object.entries(main.lag_ms)) reads(facts[`lag ${name}`], ms);
  reads((await factsOf(page, 'header'))['lag p99'], main.lag_ms.p99);
  reads(facts['pool wait p99'], pool.wait_p99_ms);
  reads(facts.utilization, main.utilization);
  reads(facts.timers, main.phases_ms.timers);
  reads(facts.turns, main.turns);
  reads(facts['deepest queue'], pool.max_depth);
  reads(facts['waited in all'], main.poll.wait_ms);

  const stalls = await rowsOf(page, '#stalls');
  assert.equal(stalls.length, main.stalls.length);
  main.stalls.forEach((stall, i) => reads(stalls[i][1], stall.duration_ms));
  const functions = await rowsOf(page, '#busy');
  assert.equal(functions.length, main.profile.functions.length);
  main.profile.functions.forEach((entry, i) => assert.ok(functions[i][0].startsWith(entry.function)));
  const kinds = await rowsOf(page, '#pool');
  pool.kinds.forEach(({ kind, jobs, wait_ms, run_ms }, i) => {
    assert.equal(kinds[i][0], kind);
    [jobs, ...Object.values(wait_ms), ...Object.values(run_ms)].forEach((value, j) =>
      reads(kinds[i][j + 1], value),
    );
  });
});

test('the pictures add up to the numbers', async (t) => {
  for (const { trace, main, pool } of [troubled, healthy]) {
    const { report, bins } = await b.dataOf(await b.openReport(t, b.htmlOf(trace)));
    const [process] = report.processes;
    const { timeline, lag_bands, timeout_bands } = process.loops[0].view;
    h.near(Math.max(...timeline.lag) / 1000, main.lag_ms.max, 0.002, 'the peak of lag');
    const drawn = (shares = []) => (b.sum(shares) / 10_000) * bins.width_ms;
    const slack = main.time_ms / 50;
    h.near(drawn(timeline.layers.timers), main.phases_ms.timers, slack, 'timers');
    h.near(
      b.sum(Object.values(timeline.layers).map(drawn)),
      main.utilization * main.time_ms,
      slack,
      'busy time',
    );
    assert.equal(Math.max(...process.view.pool.depth), pool.max_depth);
    h.near(
      b.sum(lag_bands.slice(3).map(({ share }) => share)),
      main.saturation,
      1e-5,
      'saturation',
    );
    assert.equal(b.sum(timeout_bands.map(({ polls }) => polls)), main.poll.calls);
  }
});

test('timeouts are set against waits where the trace has single polls, and it says so where not', async (t) => {
  const rows = await rowsOf(await b.openReport(t, troubledPage), '#polls');
  const [, , asked, waited] = rows.slice(1).find(([, polls]) => polls !== '0');
  assert.ok(
    parseFloat(asked) >= 1 && parseFloat(asked) <= 100 && parseFloat(waited) > 0,
    `${asked}, ${waited}`,
  );
  assert.match(
    await (await b.openReport(t, b.htmlOf(healthy.trace))).textContent('#polls'),
    /--detail full/,
  );
});

test('dragging, the buttons and the keys move every chart together', async (t) => {
  const page = await b.openReport(t, troubledPage);
  const whole = await rangeOf(page);
  const pictures = () =>
    page.$$eval('.plot canvas', (all) => all.map((canvas) => canvas.toDataURL()));
  const before = await pictures();
  assert.equal(before.length, 5);
  await page.mouse.move(...(await pointOn(page, 'lag-chart', 200)));
  await page.mouse.down();
  await page.mouse.move(...(await pointOn(page, 'lag-chart', 600)), { steps: 4 });
  await page.mouse.up();
  const [start, end] = await rangeOf(page);
  h.near(start, 200, whole[1] / 200, 'start');
  h.near(end, 600, whole[1] / 200, 'end');
  (await pictures()).forEach((picture, i) => assert.notEqual(picture, before[i]));

  await page.focus('#charts');
  await page.keyboard.press('+');
  await page.keyboard.press('ArrowRight');
  h.near((await rangeOf(page))[0], start + (end - start) * 0.375, 2, 'start after the keys');
  await page.getByRole('button', { name: 'Show all', exact: true }).click();
  assert.deepEqual(await rangeOf(page), whole);
});

test('a click on a stall gives its own flame graph, which zooms by keyboard', async (t) => {
  const page = await b.openReport(t, troubledPage);
  const frame = (name) => page.locator('.frame', { hasText: name });
  assert.equal(await frame('otherHandler').count(), 1);
  await page.mouse.click(...(await pointOn(page, 'stall-chart', slowStall.start_ms + 200)));
  assert.equal(await frame('otherHandler').count(), 0);
  assert.match(await frame('slowHandler').getAttribute('aria-label'), /your JavaScript$/);
  assert.match(await frame('Atomics.wait').getAttribute('aria-label'), /native code/);
  const sampled = await page.locator('.frame span').first().textContent();
  reads(sampled, slowStall.duration_ms - slowStall.causes_ms.descheduled);
  assert.equal(await frame('uv_run').count(), 0);
  await page.getByRole('checkbox').check();
  assert.equal(await frame('uv_run').count(), 1);
  await page.getByRole('checkbox').uncheck();

  await page.getByRole('button', { name: 'Show all stalls' }).click();
  await page.getByRole('checkbox').focus();
  for (const key of ['Tab', 'ArrowDown', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
  assert.deepEqual(
    [await frame('slowHandler').count(), await frame('otherHandler').count()],
    [0, 1],
  );
});

test("a finding's link shows its moment, with the stat queued behind the hashes", async (t) => {
  const page = await b.openReport(t, troubledPage);
  const index = troubled.findings.findIndex(({ kind }) => kind === 'pool-starvation');
  const { at_ms } = troubled.findings[index];
  const { wait_ms } = troubled.pool.starved[0];
  await page.locator('.finding a').nth(index).click();
  await untilTrue(page, 'document.activeElement.id === "charts"');
  const [start, end] = await rangeOf(page);
  assert.ok(
    start <= at_ms && end >= at_ms + wait_ms - 10 && start >= at_ms - wait_ms,
    `${start} to ${end}`,
  );

  const tipAt = async (down) => {
    await page.mouse.move(...(await pointOn(page, 'lanes-chart', at_ms + wait_ms * 0.8, down)));
    return page.locator('#tip > *').allTextContents();
  };
  const queued = await tipAt(0.05);
  assert.equal(queued[0], 'fs.stat');
  reads(queued[2].split('waited ')[1], wait_ms);
  assert.equal((await tipAt(0.95))[0], 'crypto.pbkdf2');
  assert.equal(await page.locator('#lanes-chart #what-if canvas').first().isVisible(), true);

  const blocking = troubled.findings.findIndex(
    ({ culprit }) => culprit?.function === 'slowHandler',
  );
  const linked = await b.openReport(t, troubledPage, { hash: `#finding-${blocking + 1}` });
  assert.match(await linked.textContent('tr[aria-current=true]'), /slowHandler/);
});

test('the selectors reach each process and Worker', async (t) => {
  const { trace, json } = b.recordSubject('family');
  const page = await b.openReport(t, b.htmlOf(trace));
  const worker = json.processes[0].loops.find(({ role }) => role === 'worker');
  const worstLag = async () => (await factsOf(page, '#lag-chart'))['lag max'];
  await page.selectOption('#process-choice', { index: 0 });
  await page.selectOption('#loop-choice', { index: 1 });
  reads(await worstLag(), worker.lag_ms.max);
  assert.match(await page.textContent('#stalls'), /otherHandler/);
  await page.selectOption('#process-choice', { index: 1 });
  reads(await worstLag(), json.processes[1].loops[0].lag_ms.max);
  assert.equal((await rowsOf(page, '#pool'))[0][0], 'fs.stat');
});

test('--baseline takes a trace or a saved report, and shows before and after', async (t) => {
  const folder = h.scratch({
    'saved.json': JSON.stringify(troubled.json),
    'odd.json': JSON.stringify({
      schema: 1,
      verdict: '<b>',
      processes: [7, { loops: [{ role: 'main', lag_ms: 'x' }] }],
    }),
  });
  for (const baseline of [troubled.trace, path.join(folder, 'saved.json')]) {
    const page = await b.openReport(t, b.htmlOf(healthy.trace, '--baseline', baseline));
    const [, before, after, change] = (await rowsOf(page, '#comparison')).find(
      ([label]) => label === 'Worst lag',
    );
    reads(before, troubled.main.lag_ms.max);
    reads(after, healthy.main.lag_ms.max);
    assert.match(change, /down/);
    assert.match(
      await page.textContent('#comparison'),
      /slowHandler \(html-subjects.js\)\d+ ms in 1 stallnone/,
    );
  }
  const odd = await b.openReport(
    t,
    b.htmlOf(healthy.trace, '--baseline', path.join(folder, 'odd.json')),
  );
  assert.deepEqual(
    new Set((await rowsOf(odd, '#comparison')).map((row) => row[1])),
    new Set(['n/a']),
  );
});

test('--from and --to narrow the axis, and --startup draws start-up', async (t) => {
  const [from, to] = [100, 300].map((ms) => Math.round(slowStall.start_ms + ms));
  const page = await b.openReport(
    t,
    b.htmlOf(troubled.trace, '--from', `${from}ms`, '--to', `${to}ms`),
  );
  assert.deepEqual((await rangeOf(page)).map(Math.round), [from, to]);
  const timelineOf = async (shown) =>
    (await b.dataOf(shown)).report.processes[0].loops[0].view.timeline;
  const { lag, layers } = await timelineOf(page);
  h.near(Math.max(...lag) / 1000, 200, 0.01, 'the peak of lag');
  assert.ok(layers.timers.every((share) => share > 9000));
  const withStartup = await timelineOf(
    await b.openReport(t, b.htmlOf(troubled.trace, '--startup')),
  );
  assert.equal(Math.max(...withStartup.layers.startup), 10_000);
});

test('it fits a narrow window, follows the dark theme, and redraws when either changes', async (t) => {
  const page = await b.openReport(t, b.htmlOf(troubled.trace, '--baseline', healthy.trace));
  const ground = () => page.evaluate('getComputedStyle(document.documentElement).backgroundColor');
  const light = await ground();
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.notEqual(await ground(), light);
  await page.setViewportSize({ width: 360, height: 700 });
  await untilTrue(page, 'document.querySelector(".plot canvas").clientWidth < 360');
  assert.ok((await page.evaluate('document.documentElement.scrollWidth')) <= 360);
});

test('a trace with next to nothing in it, and one that hangs in start-up', async (t) => {
  const empty = await b.openReport(t, b.htmlOf(h.record([h.node, '-e', '0']).trace));
  assert.match(await empty.textContent('#pool'), /No jobs/);
  assert.equal((await factsOf(empty, 'header'))['pool wait p99'], 'n/a');

  const code =
    'fs.writeSync(1, "up"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500); process.kill(process.pid, 9)';
  const { child, trace } = await h.preload([h.node, '-e', code]);
  await child.exited;
  assert.match(
    await (await b.openReport(t, b.htmlOf(trace))).textContent('#stalls'),
    /startup.*unfinished/,
  );
});

test('what was not measured is said, and not drawn', async (t) => {
  const page = await b.openReport(t, b.htmlOf(h.record([h.program('phases-stripped')]).trace));
  assert.match(await page.textContent('.caveats'), /Unmeasured: phases/);
  assert.deepEqual(Object.keys(await factsOf(page, '#utilization-chart')), ['utilization', 'busy']);
  assert.equal((await factsOf(page, '#lag')).turns, 'n/a');
  assert.match(await page.textContent('#pool'), /Not measured/);
});

test('names from the traced program stay text', async (t) => {
  const file = b.htmlOf(b.recordSubject(['named', b.AWKWARD_NAME]).trace);
  const source = new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file));
  assert.doesNotMatch(/<script id="data"[^>]*>(.*)<\/script>\n/.exec(source)[1], /</);
  const page = await b.openReport(t, file);
  assert.equal(await page.locator('img').count(), 0);
  for (const part of ['#findings', '#stalls table', '.flame']) {
    assert.ok((await page.textContent(part)).includes(b.AWKWARD_NAME_SHOWN), part);
  }
  assert.ok((await b.dataOf(page)).texts.includes(`${b.AWKWARD_NAME}\ufffd`));
});

test('its policy lets no other script run', async () => {
  const page = await b.blankPage();
  const folder = h.scratch({
    'page.html': `${fs.readFileSync(troubledPage)}<script>document.title = 'ran'</script>`,
  });
  await page.goto(`file://${folder}/page.html`);
  assert.match(await page.title(), /uvscope$/);
});

test("the chart library is its makers' release, unchanged", () => {
  const release = path.dirname(require.resolve('uplot/package.json'));
  for (const file of ['dist/uPlot.iife.min.js', 'dist/uPlot.min.css', 'LICENSE']) {
    const vendored = path.join(h.root, 'tools/views/html/vendor/uplot', path.basename(file));
    assert.ok(fs.readFileSync(vendored).equals(fs.readFileSync(path.join(release, file))), file);
  }
});

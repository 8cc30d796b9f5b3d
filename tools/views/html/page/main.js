// What is chosen on the page, and what is drawn again when that changes.
import { addZoomControls, repaintCharts, showCharts, showMoment } from './axis.js';
import { showBusyTime } from './busy.js';
import { showComparison } from './comparison.js';
import { data } from './data.js';
import { byId, el, fill, marked, showTip } from './dom.js';
import { lanesChart } from './lanes.js';
import { showPool, whatIfFigure } from './pool.js';
import { showSpreads } from './spreads.js';
import { showFlame, showStalls } from './stalls.js';
import { showCredits, showFindings, showVerdict } from './summary.js';
import {
  depthChart,
  lagChart,
  marksOf,
  stallBands,
  stallChart,
  utilizationChart,
} from './timelines.js';
import { sayCount, sayInstant, sayTime } from './wording.js';

/**
 * @typedef {import('./data.js').Process} Process
 * @typedef {import('./data.js').Loop} Loop
 * @typedef {import('./data.js').Stall} Stall
 */

const { processes, findings } = data.report;

/** @type {{process: Process, loop: Loop | undefined, stall: Stall | null}} */
const chosen = { process: processes[0], loop: undefined, stall: null };

/** @param {Stall | null} stall */
function chooseStall(stall) {
  chosen.stall = stall;
  showFlame(chosen.loop, stall, visitStall);
  repaintCharts();
}

/** @param {Stall | null} stall */
function visitStall(stall) {
  chooseStall(stall);
  if (stall) showMoment(stall.start_ms, stall.duration_ms);
}

function chartSpecs() {
  const { process, loop } = chosen;
  const timeline = loop?.view.timeline;
  const { pool } = process.view;
  const marks = loop ? marksOf(loop) : [];
  const stalls = stallChart(marks, {
    threshold: process.view.stall_ms,
    chosen: () => chosen.stall,
    choose: chooseStall,
  });
  const loopCharts =
    loop && timeline ? [lagChart(loop, timeline), utilizationChart(loop, timeline)] : [];
  return [
    ...(timeline || marks.length ? [stalls] : []),
    ...loopCharts.map((spec) => ({ ...spec, paintBelow: stallBands(marks), click: stalls.click })),
    ...(pool ? [{ ...depthChart(process.pool, pool), paintBelow: stallBands(marks) }] : []),
    ...(pool?.jobs.length ? [lanesChart(process.pool, pool, whatIfFigure(process.pool))] : []),
  ];
}

/** @param {boolean} hasCharts */
function timelineNotes(hasCharts) {
  const { view, detail_since_ms } = chosen.process;
  const hidden = data.overview.processes - processes.length;
  return [
    !chosen.loop?.view.timeline && 'No turn of this loop was measured. ',
    hasCharts &&
      'Drag across a chart to zoom, and click a stall or a job. Keys: + and − zoom, ← and → move, 0 shows all. ',
    detail_since_ms !== null &&
      `Before ${sayInstant(detail_since_ms)} the trace may hold only totals, which are drawn flat. `,
    hidden > 0 && `This page leaves out ${sayCount(hidden, 'calmer process')}. `,
    view.hidden_loops > 0 &&
      `It has no room for ${sayCount(view.hidden_loops, 'calmer loop')} of this process. `,
  ];
}

function drawCharts() {
  const specs = chartSpecs();
  byId('charts').hidden = byId('zoom').hidden = !specs.length;
  showCharts(specs);
  fill(byId('keys'), ...timelineNotes(specs.length > 0));
}

/**
 * @template T
 * @param {string} id
 * @param {{items: T[], current: T | undefined, say: (item: T) => string, pick: (item: T) => void}} choice
 */
function selector(id, { items, current, say, pick }) {
  if (items.length < 2) return null;
  const select = /** @type {HTMLSelectElement} */ (
    el('select', ...items.map((item) => el('option', say(item))))
  );
  select.selectedIndex = items.findIndex((item) => item === current);
  select.addEventListener('change', () => {
    pick(items[select.selectedIndex]);
    byId(`${id}-choice`).focus();
  });
  return marked(select, { id: `${id}-choice`, 'aria-label': id });
}

/** @param {Loop[]} loops */
const worstLag = (loops) =>
  loops.some(({ lag_ms }) => lag_ms.max !== null)
    ? `lag up to ${sayTime(Math.max(...loops.map(({ lag_ms }) => lag_ms.max ?? 0)))}`
    : 'no turns';

function showSelectors() {
  fill(
    byId('selectors'),
    selector('process', {
      items: processes,
      current: chosen.process,
      say: (process) => `${process.view.name}: ${worstLag(process.loops)}`,
      pick: (process) => chooseSubject(process, process.loops[0]),
    }),
    selector('loop', {
      items: chosen.process.loops,
      current: chosen.loop,
      say: (loop) => `${loop.view.name}: ${worstLag([loop])}`,
      pick: (loop) => chooseSubject(chosen.process, loop),
    }),
  );
}

/**
 * @param {Process} process
 * @param {Loop | undefined} loop
 */
function chooseSubject(process, loop) {
  Object.assign(chosen, { process, loop, stall: null });
  showSelectors();
  showStalls(loop, visitStall);
  showFlame(loop, null, visitStall);
  showBusyTime(loop);
  showPool(process);
  showSpreads(loop);
  drawCharts();
}

/** @param {import('./data.js').Finding | undefined} finding */
function chooseSubjectOf(finding) {
  const process =
    processes[finding?.view?.process ?? -1] ??
    processes.find(({ loops }) => loops.some(({ view }) => view.timeline)) ??
    processes[0];
  chooseSubject(
    process,
    process.loops.find(({ view }) => view.id === finding?.view?.loop) ?? process.loops[0],
  );
}

/** @param {string} hash such as "#finding-2", so that a ticket can link to a moment */
function visitFinding(hash) {
  const finding = findings[Number(/^#finding-(\d+)$/.exec(hash)?.[1]) - 1];
  if (!finding?.view || finding.at_ms === null) return;
  chooseSubjectOf(finding);
  chooseStall(chosen.loop?.stalls.find(({ start_ms }) => start_ms === finding.at_ms) ?? null);
  showMoment(finding.at_ms, finding.view.length_ms);
  byId('charts').focus({ preventScroll: true });
  byId('timelines').scrollIntoView();
  if (finding.view.loop === null)
    document.getElementById('lanes-chart')?.scrollIntoView({ block: 'nearest' });
}

function listen() {
  let drawnWidth = document.body.clientWidth;
  new ResizeObserver(() => {
    if (document.body.clientWidth !== drawnWidth) requestAnimationFrame(drawCharts);
    drawnWidth = document.body.clientWidth;
  }).observe(document.body);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawCharts);
  addEventListener('hashchange', () => visitFinding(location.hash));
  addEventListener('keydown', ({ key }) => key === 'Escape' && showTip([]));
  // The hash does not change when the same link is followed again.
  byId('findings').addEventListener('click', ({ target }) => {
    if (target instanceof HTMLAnchorElement && target.hash === location.hash)
      visitFinding(target.hash);
  });
}

showVerdict();
showFindings();
showComparison();
showCredits();
addZoomControls();
chooseSubjectOf(findings[0]);
listen();
visitFinding(location.hash);

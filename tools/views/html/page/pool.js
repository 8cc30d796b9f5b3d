// The pool's table, and the curve of what other sizes would have done.
import uPlot from 'uplot';
import { durationAxis } from './axis.js';
import { data } from './data.js';
import { byId, el, fill, marked, table } from './dom.js';
import { axisLook, hueOf, keyed } from './paint.js';
import { sayCount, sayNumber, sayTime } from './wording.js';

/** @typedef {import('./data.js').Pool} Pool */

const CURVES = 3;
const DASHES = [[], [6, 4], [2, 3]];
const DASH_NAMES = ['solid', 'dashed', 'dotted'];
const CURVE_WIDTH = 250;

/** @type {uPlot | undefined} */
let whatIfPlot;

/**
 * The measured waits at the pool's own size, and then the replayed ones.
 * @param {Pool} pool
 */
function trialsOf(pool) {
  const kinds = pool.kinds.map(({ kind, wait_ms }) => ({ kind, max_wait_ms: wait_ms.max }));
  return [{ size: pool.size, kinds }, ...pool.what_if.filter(({ size }) => size !== pool.size)];
}

/** @param {Pool} pool */
const curvesOf = (pool) =>
  [...new Set(pool.starved.map(({ kind }) => kind))].slice(0, CURVES).map((name) => ({
    name,
    index: pool.kinds.findIndex(({ kind }) => kind === name),
    waits: trialsOf(pool).map(
      ({ kinds }) => kinds.find(({ kind }) => kind === name)?.max_wait_ms ?? null,
    ),
  }));

/**
 * @param {Pool} pool
 * @returns {uPlot.Options}
 */
function whatIfOptions(pool) {
  const sizes = trialsOf(pool).map(({ size }, i) => (i ? String(size) : `${size} (now)`));
  return {
    width: CURVE_WIDTH,
    height: 128,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    // Sizes are spaced evenly, as they may run from 1 to 1,024.
    scales: {
      x: { time: false },
      y: { range: (_plot, _min, max) => [0, Math.max(1, 1.08 * max)] },
    },
    axes: [
      {
        ...axisLook(),
        size: 26,
        gap: 8,
        space: 22,
        incrs: [1, 2, 3, 5, 10],
        values: (_plot, ticks) => ticks.map((i) => sizes[i]),
      },
      { ...axisLook(), size: 54, space: 26, ...durationAxis },
    ],
    series: [
      {},
      ...curvesOf(pool).map(({ index }, i) => ({
        stroke: hueOf(index),
        width: 2,
        dash: DASHES[i].map((length) => length * devicePixelRatio),
        points: { show: true, size: 5, fill: hueOf(index) },
      })),
    ],
  };
}

/** @param {Pool} pool */
export function whatIfFigure(pool) {
  whatIfPlot?.destroy();
  whatIfPlot = undefined;
  if (!pool.what_if.length) return null;
  const curves = curvesOf(pool);
  const holder = marked(el('div'), {
    role: 'img',
    'aria-label': 'The table of pool sizes, as a curve',
  });
  const positions = trialsOf(pool).map((_, i) => i);
  whatIfPlot = new uPlot(
    whatIfOptions(pool),
    [positions, ...curves.map(({ waits }) => waits)],
    holder,
  );
  const key = curves.map(({ name, index }, i) =>
    keyed(index, curves.length > 1 ? `${name}, ${DASH_NAMES[i]}` : name),
  );
  const heading = el('h3', 'What if', el('span.note', 'longest wait, by pool size'));
  const caveat =
    pool.cpu_bound &&
    el('p.note', 'The jobs already use every core, so more workers make each one slower.');
  return marked(el('div', heading, holder, el('div.key', ...key), caveat), { id: 'what-if' });
}

/** @param {Pool} pool */
function kindsTable(pool) {
  /** @param {import('./data.js').Spread} spread */
  const cells = ({ p50, p99, max }) => [p50, p99, max].map(sayTime);
  return table(
    ['Kind', '>Jobs', '>Wait p50', '>p99', '>max', '>Run p50', '>p99', '>max'],
    pool.kinds.map(({ kind, jobs, wait_ms, run_ms }, index) => [
      keyed(index, kind),
      sayNumber(jobs),
      ...cells(wait_ms),
      ...cells(run_ms),
    ]),
  );
}

/** @param {Pool} pool */
function whatIfTable(pool) {
  const headings = trialsOf(pool).map(({ size }, i) => `>${size}${i ? '' : ' (measured)'}`);
  const rows = curvesOf(pool).map(({ name, waits }) => [name, ...waits.map(sayTime)]);
  return [
    el(
      'h3',
      'What if',
      el('span.note', 'the longest wait, with the same jobs replayed at each UV_THREADPOOL_SIZE'),
    ),
    table(['Kind', ...headings], rows),
  ];
}

/** @param {import('./data.js').Process} process */
function unfinishedTable({ pool, view }) {
  const rows = pool.unfinished.map((job) => [
    job.kind,
    job.state,
    sayTime(job.age_ms),
    job.subject,
  ]);
  return [
    el('h3', 'Unfinished', el('span.note', 'when the trace ended')),
    table(['Kind', 'State', '>Age', 'Subject'], rows),
    view.hidden_unfinished > 0 &&
      el('p.note', `And ${sayCount(view.hidden_unfinished, 'more job')}.`),
  ];
}

/** @param {import('./data.js').Process} process */
export function showPool(process) {
  const { pool } = process;
  fill(
    byId('pool'),
    el('h2', 'Thread pool', el('span.note', data.report.processes.length > 1 && process.view.name)),
    pool.kinds.length
      ? kindsTable(pool)
      : el('p.note', pool.jobs === null ? 'Not measured.' : 'No jobs.'),
    ...(pool.what_if.length ? whatIfTable(pool) : []),
    ...(pool.unfinished.length ? unfinishedTable(process) : []),
  );
}

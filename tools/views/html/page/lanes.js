// The pool's slow jobs: a row of the queue for each kind that waited, above a lane for each worker.
import { gutterFor, heightShare, showMoment, stretchOn } from './axis.js';
import { data, traceEnd, traceStart } from './data.js';
import { el } from './dom.js';
import { hueOf, keyed, paintLabel, patternOf, themeColor } from './paint.js';
import { sayInstant, sayNumber, sayTime, visible } from './wording.js';

/**
 * @typedef {import('./data.js').Job} Job
 * @typedef {import('./data.js').Pool} Pool
 * @typedef {import('./data.js').PoolView} PoolView
 * @typedef {{start: number, length: number, job: Job}} Piece
 * @typedef {{label: string, isQueue: boolean, pieces: Piece[]}} Lane
 */

const QUEUE_ROWS = 6;
const SHORTEST_WAIT_US = 1000;
const JOB_STATES = ['still queued', 'still running', 'callback still due', '', 'cancelled'];

/** @param {string} label such as "crypto.pbkdf2" or "worker 3" */
const shortened = (label) => label.replace(/^(\w+[.:]|worker )/, '');

/**
 * @param {Pool} pool
 * @param {Job[]} jobs
 * @returns {Lane[]}
 */
function queueLanes(pool, jobs) {
  /** @type {Map<number, Piece[]>} */
  const byKind = new Map();
  // The longest waits come first: they choose the rows, and shorter ones are painted over them.
  const waiters = jobs.filter(([, wait]) => wait >= SHORTEST_WAIT_US).sort((a, b) => b[1] - a[1]);
  for (const job of waiters) {
    const [queued, wait, , kind] = job;
    const deservesRow = byKind.size < QUEUE_ROWS && wait >= waiters[0][1] / 20;
    const row = byKind.has(kind) || deservesRow ? kind : -1;
    if (!byKind.has(row)) byKind.set(row, []);
    byKind.get(row)?.push({ start: queued / 1000, length: wait / 1000, job });
  }
  return [...byKind].map(([kind, pieces]) => ({
    label: pool.kinds[kind]?.kind ?? 'others',
    isQueue: true,
    pieces,
  }));
}

/**
 * @param {Pool} pool
 * @param {Job[]} jobs
 * @returns {Lane[]}
 */
function workerLanes(pool, jobs) {
  const started = jobs.filter(([, , , , worker]) => worker > 0);
  const numbers = new Set(started.map(([, , , , worker]) => worker));
  for (let number = 1; numbers.size < (pool.size ?? 0); number++) numbers.add(number);
  return [...numbers]
    .sort((a, b) => a - b)
    .map((number) => ({
      label: `worker ${number}`,
      isQueue: false,
      pieces: started
        .filter(([, , , , worker]) => worker === number)
        .map((job) => ({ start: (job[0] + job[1]) / 1000, length: job[2] / 1000, job }))
        .sort((a, b) => b.length - a.length),
    }));
}

/**
 * Waits overlap, so a label is left out where an earlier one's bar has not ended.
 * @param {import('uplot')} plot
 * @param {Pool} pool
 * @param {Lane} lane
 * @param {number} y
 */
function labelLane(plot, pool, { pieces, isQueue }, y) {
  let takenUntil = -Infinity;
  for (const { start, length, job } of [...pieces].sort((a, b) => a.start - b.start)) {
    const place = stretchOn(plot, start, length);
    if (!place || place.x < takenUntil || place.width < 40 * devicePixelRatio) continue;
    takenUntil = place.x + place.width - 1;
    const [, , , kind] = job;
    const name = pool.kinds[kind].kind;
    const wordings = isQueue
      ? [`waits ${sayTime(length)}`, sayTime(length)]
      : [name, shortened(name)];
    paintLabel(plot.ctx, wordings, {
      x: place.x,
      y,
      room: place.width,
      ink: '#10151c',
      ground: hueOf(kind),
    });
  }
}

/**
 * @param {import('uplot')} plot
 * @param {Pool} pool
 * @param {Lane[]} lanes
 */
function paintLanes(plot, pool, lanes) {
  const { ctx, bbox } = plot;
  const unit = devicePixelRatio;
  const pitch = bbox.height / lanes.length;
  const gap = Math.min(2 * unit, pitch / 8);
  const patterns = pool.kinds.map((_, index) => patternOf(index));
  const longest = Math.max(...lanes.map(({ pieces }) => pieces[0]?.length ?? 0));
  ctx.strokeStyle = themeColor('paper');
  ctx.lineWidth = unit;
  lanes.forEach((lane, row) => {
    const y = bbox.top + row * pitch;
    for (const { start, length, job } of lane.pieces) {
      const place = stretchOn(plot, start, length);
      if (!place) continue;
      ctx.fillStyle = patterns[job[3]];
      const height = (pitch - 2 * gap) * heightShare(place, length, longest);
      ctx.fillRect(place.x, y + pitch - gap - height, place.width, height);
      if (place.width > 5 * unit) ctx.strokeRect(place.x, y + gap, place.width, pitch - 2 * gap);
    }
    if (pitch >= 16 * unit) labelLane(plot, pool, lane, y + pitch / 2);
  });
}

/**
 * Tints the queue's rows, and greys the stretches from which jobs were left out.
 * @param {import('uplot')} plot
 * @param {number} queueShare of the height
 * @param {PoolView['whole']} whole
 */
function paintGround(plot, queueShare, whole) {
  const { ctx, bbox } = plot;
  ctx.fillStyle = themeColor('queue-wash');
  ctx.fillRect(bbox.left, bbox.top, bbox.width, bbox.height * queueShare);
  ctx.fillStyle = themeColor('thinned');
  let since = traceStart;
  for (const [start, end] of [...whole, [1000 * traceEnd, 0]].sort((a, b) => a[0] - b[0])) {
    const place = start / 1000 > since + 0.01 && stretchOn(plot, since, start / 1000 - since);
    if (place) ctx.fillRect(place.x, bbox.top, place.width, bbox.height);
    since = Math.max(since, end / 1000);
  }
}

/**
 * @param {Lane[]} lanes
 * @param {import('./axis.js').Pointed} at
 */
function jobAt(lanes, { time, value, slack }) {
  const pieces = lanes[Math.floor(lanes.length - value)]?.pieces ?? [];
  /** @param {Piece} piece */
  const isUnder = ({ start, length }) =>
    time >= start - slack / 4 && time <= start + Math.max(length, slack);
  return pieces.filter(isUnder).at(-1)?.job;
}

/**
 * @param {Pool} pool
 * @param {Job | undefined} job
 */
function describeJob(pool, job) {
  if (!job) return [];
  const [queued, wait, run, kind, worker, state, text] = job;
  return [
    pool.kinds[kind].kind,
    data.texts[text],
    `queued at ${sayInstant(queued / 1000)}, waited ${sayTime(wait / 1000)}`,
    worker ? `ran ${sayTime(run / 1000)} on worker ${worker}` : '',
    JOB_STATES[state],
  ].filter(Boolean);
}

/**
 * @param {Lane[]} lanes
 * @param {number} pitch
 * @returns {import('uplot').Axis}
 */
function laneAxis(lanes, pitch) {
  const every = Math.ceil(12 / pitch);
  return {
    grid: { show: false },
    splits: lanes.map((_, row) => lanes.length - row - 0.5),
    values(plot) {
      const letters = Math.floor(gutterFor(plot.width) / 6.8);
      return lanes.map(({ label }, row) => {
        const text = visible(label.length > letters ? shortened(label) : label);
        return row % every ? '' : text.length > letters ? `${text.slice(0, letters - 1)}…` : text;
      });
    },
  };
}

/**
 * @param {Pool} pool
 * @param {PoolView} view
 * @param {HTMLElement | null} whatIf
 * @returns {import('./axis.js').ChartSpec}
 */
export function lanesChart(pool, view, whatIf) {
  const queue = queueLanes(pool, view.jobs);
  const lanes = [...queue, ...workerLanes(pool, view.jobs)];
  const pitch = Math.max(1, Math.min(24, 440 / lanes.length));
  const kinds = [...new Set(view.jobs.map(([, , , kind]) => kind))].sort((a, b) => a - b);
  const thinned = `Where the ground is grey, only the longest are drawn: ${sayNumber(view.jobs.length)} of ${sayNumber(view.slow_jobs)} in all.`;
  return {
    id: 'lanes-chart',
    title: 'Pool jobs',
    about: `${queue.length ? 'waiting in the queue above, ' : ''}running on the workers${queue.length ? ' below' : ''}`,
    aside: [whatIf],
    caption: [
      el('div.key', ...kinds.map((index) => keyed(index, pool.kinds[index].kind))),
      el(
        'p.note',
        'Only jobs that waited or ran for 5 ms or more, or were delivered late. ',
        view.jobs.length < view.slow_jobs && thinned,
      ),
    ],
    height: Math.round(lanes.length * pitch) + 32,
    values: [[traceStart], [null]],
    series: [{}],
    range: [0, lanes.length],
    axis: laneAxis(lanes, pitch),
    paintBelow: (plot) =>
      paintGround(
        plot,
        queue.length / lanes.length,
        view.jobs.length < view.slow_jobs ? view.whole : [[0, Infinity]],
      ),
    paintAbove: (plot) => paintLanes(plot, pool, lanes),
    describe: (at) => describeJob(pool, jobAt(lanes, at)),
    click(at) {
      const job = jobAt(lanes, at);
      if (job) showMoment(job[0] / 1000, (job[1] + job[2]) / 1000);
    },
  };
}

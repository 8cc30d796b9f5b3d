// The charts of stalls, lag, utilization and pool depth.
import uPlot from 'uplot';
import { durationAxis, heightShare, stretchOn } from './axis.js';
import { binAt, data, traceStart } from './data.js';
import { facts } from './dom.js';
import { keyed, paintLabel, patternOf, themeColor } from './paint.js';
import { sayInstant, sayNumber, sayShare, sayTime } from './wording.js';

/**
 * @typedef {import('./axis.js').ChartSpec} ChartSpec
 * @typedef {import('./data.js').Loop} Loop
 * @typedef {import('./data.js').Stall} Stall
 * @typedef {import('./data.js').Timeline} Timeline
 * @typedef {{start: number, length: number, label: string, counts: boolean, stall?: Stall}} Mark
 */

// From the bottom of the stack up. A layer's place here picks its colour.
const LAYERS = [
  'poll',
  'timers',
  'check',
  'pending',
  'close',
  'idle',
  'prepare',
  'startup',
  'outside',
  'probes',
];
const WHOLE_SHARE = 10_000;
const steps = uPlot.paths.stepped?.({ align: 1 });

/**
 * Steps for uPlot, whose last bin needs a point at its end.
 * @param {number} first
 * @param {number[][]} rows
 * @returns {uPlot.AlignedData}
 */
function binned(first, rows) {
  const closed = rows.map((row) => [...row, row[row.length - 1]]);
  return [closed[0].map((_, i) => traceStart + (first + i) * data.bins.width_ms), ...closed];
}

/**
 * The bin with the greatest value near the pointer, as a spike can be thinner than a pixel.
 * @param {number[]} values
 * @param {number} first
 * @param {import('./axis.js').Pointed} at
 */
function peakNear(values, first, { time, slack }) {
  let peak = binAt(time) - first;
  if (values[peak] === undefined) return null;
  for (let i = binAt(time - slack / 2) - first; i <= binAt(time + slack / 2) - first; i++) {
    if (values[i] > values[peak]) peak = i;
  }
  return peak;
}

/**
 * The stalls that the page lists, and then the others that it knows the place of.
 * @param {Loop} loop
 * @returns {Mark[]}
 */
export function marksOf(loop) {
  const listed = loop.stalls.map((stall) => ({
    start: stall.start_ms,
    length: stall.duration_ms,
    label:
      stall.phase === 'startup'
        ? `start-up${stall.counted ? '' : ' (not counted)'}`
        : (stall.view.culprit ?? stall.cause ?? ''),
    counts: stall.counted,
    stall,
  }));
  const others = (loop.view.timeline?.marks ?? [])
    .map(([start, length, text]) => ({
      start: start / 1000,
      length: length / 1000,
      label: data.texts[text] ?? '',
      counts: true,
    }))
    .filter((mark) => !listed.some(({ start }) => Math.abs(start - mark.start) < 0.01));
  return [...listed, ...others];
}

/**
 * @param {Mark[]} marks
 * @param {import('./axis.js').Pointed} at
 */
function markAt(marks, { time, slack }) {
  /** @param {number} margin */
  const within = (margin) =>
    marks.find(({ start, length }) => time >= start - margin && time <= start + length + margin);
  const [near, under] = [within(slack), within(0)];
  return under && under.length > slack ? under : near;
}

/** @param {Mark | undefined} mark */
function describeMark(mark) {
  if (!mark) return [];
  const { stall } = mark;
  return [
    `${mark.counts ? 'Stall' : 'Not counted:'} ${sayTime(mark.length)} at ${sayInstant(mark.start)}`,
    stall?.view.blame ?? mark.label,
    stall
      ? `phase ${stall.phase ?? 'n/a'}, cause ${stall.cause ?? 'n/a'}`
      : 'Not among the longest, which have flame graphs',
  ];
}

/**
 * A band behind each stall, on every chart.
 * @param {Mark[]} marks
 * @returns {(plot: uPlot) => void}
 */
export const stallBands = (marks) => (plot) => {
  const bands = new Path2D();
  for (const mark of marks) {
    const place = mark.counts && stretchOn(plot, mark.start, mark.length);
    if (place && !place.isWidened)
      bands.rect(place.x, plot.bbox.top, place.width, plot.bbox.height);
  }
  plot.ctx.fillStyle = themeColor('band');
  plot.ctx.fill(bands);
};

/**
 * @param {uPlot} plot
 * @param {Mark[]} marks
 * @param {Stall | null} chosen
 */
function paintMarks(plot, marks, chosen) {
  const { ctx, bbox } = plot;
  const [alarm, dim, paper, ink] = ['alarm', 'dim', 'paper', 'ink'].map(themeColor);
  const inset = 2 * devicePixelRatio;
  for (const mark of marks) {
    const place = stretchOn(plot, mark.start, mark.length);
    if (!place) continue;
    const ground = mark.counts ? alarm : dim;
    if (mark.stall === chosen) {
      ctx.fillStyle = ink;
      ctx.fillRect(place.x - inset, bbox.top, place.width + 2 * inset, bbox.height);
    }
    ctx.fillStyle = ground;
    const height = (bbox.height - 2 * inset) * heightShare(place, mark.length, marks[0].length);
    ctx.fillRect(place.x, bbox.top + bbox.height - inset - height, place.width, height);
    const y = bbox.top + bbox.height / 2;
    const length = sayTime(mark.length);
    const wordings = [
      `${length} ${mark.label}`,
      mark.label,
      mark.label.replace(/ \(.*/s, ''),
      length,
    ];
    paintLabel(ctx, wordings, { x: place.x, y, room: place.width, ink: paper, ground });
  }
}

/**
 * @param {Mark[]} marks
 * @param {{threshold: number, chosen: () => Stall | null, choose: (stall: Stall) => void}} stalls
 * @returns {ChartSpec}
 */
export function stallChart(marks, { threshold, chosen, choose }) {
  const counted = marks.filter((mark) => mark.counts);
  return {
    id: 'stall-chart',
    title: 'Stalls',
    about: `${counted.length ? 'when' : 'none in which'} the loop was busy for ${sayTime(threshold)} or more`,
    aside: [facts([['longest', counted.length ? sayTime(counted[0].length) : 'none']])],
    height: 25,
    isBare: true,
    values: [[traceStart], [null]],
    series: [{}],
    range: [0, 1],
    axis: { splits: [], values: [] },
    paintAbove: (plot) => paintMarks(plot, marks, chosen()),
    describe: (at) => describeMark(markAt(marks, at)),
    click(at) {
      const stall = markAt(marks, at)?.stall;
      if (stall) choose(stall);
    },
  };
}

/**
 * @param {Loop} loop
 * @param {Timeline} timeline
 * @returns {ChartSpec}
 */
export function lagChart(loop, { first, lag }) {
  return {
    id: 'lag-chart',
    title: 'Lag',
    about: 'the longest that an event arriving then had to wait',
    aside: [facts(Object.entries(loop.lag_ms).map(([name, ms]) => [`lag ${name}`, sayTime(ms)]))],
    height: 140,
    values: binned(first, [lag.map((us) => us / 1000)]),
    series: [
      { paths: steps, stroke: themeColor('accent'), fill: themeColor('accent-wash'), width: 1.5 },
    ],
    // Never stretched so far that a healthy loop looks alarming.
    range: (_plot, _min, max) => [0, Math.max(10, 1.08 * (max ?? 0))],
    axis: durationAxis,
    describe(at) {
      const bin = peakNear(lag, first, at);
      return bin === null
        ? []
        : [`Lag up to ${sayTime(lag[bin] / 1000)}`, `at ${sayInstant(at.time)}`];
    },
  };
}

/**
 * Each layer with the height of the stack up to it.
 * @param {Timeline} timeline
 * @param {boolean} hasPhases
 */
function stackLayers({ layers, lag }, hasPhases) {
  let tops = lag.map(() => 0);
  const stack = LAYERS.filter((name) => layers[name]).map((name) => {
    tops = tops.map((below, i) => below + layers[name][i] / WHOLE_SHARE);
    return { name, index: LAYERS.indexOf(name), tops };
  });
  return { stack: hasPhases ? stack : [{ name: 'busy', index: 0, tops }], total: tops };
}

/**
 * @param {Loop} loop
 * @param {Timeline} timeline
 * @returns {ChartSpec}
 */
export function utilizationChart(loop, timeline) {
  const hasPhases = loop.phases_ms.poll !== null;
  const { stack, total } = stackLayers(timeline, hasPhases);
  const downward = [...stack].reverse();
  /** @type {[import('./dom.js').Child, string][]} */
  const key = downward.map(({ name, index }) => [
    keyed(index, name === 'probes' ? 'polls that did not wait' : name),
    name in loop.phases_ms ? sayTime(loop.phases_ms[name]) : '',
  ]);
  return {
    id: 'utilization-chart',
    title: 'Utilization',
    about: hasPhases ? 'the share of time spent working, by phase' : 'phases were not measured',
    aside: [facts([['utilization', sayShare(loop.utilization)], ...key])],
    height: 140,
    values: binned(timeline.first, [...downward.map(({ tops }) => tops), total]),
    series: [
      ...downward.map(({ index }) => ({ paths: steps, fill: patternOf(index), width: 0 })),
      { paths: steps, stroke: themeColor('dim'), width: 1 },
    ],
    range: [0, 1.02],
    axis: { splits: [0, 0.5, 1], values: ['0%', '50%', '100%'] },
    describe(at) {
      const bin = peakNear(total, timeline.first, at);
      if (bin === null) return [];
      const parts = (hasPhases ? downward : [])
        .filter(({ name }) => timeline.layers[name][bin])
        .map(({ name }) => `${name} ${sayShare(timeline.layers[name][bin] / WHOLE_SHARE)}`);
      return [`${sayShare(Math.min(1, total[bin]))} busy at ${sayInstant(at.time)}`, ...parts];
    },
  };
}

/**
 * @param {import('./data.js').Pool} pool
 * @param {import('./data.js').PoolView} view
 * @returns {ChartSpec}
 */
export function depthChart(pool, { first, depth }) {
  return {
    id: 'depth-chart',
    title: 'Pool depth',
    about: 'the most jobs waiting for a worker, per period of about 200 ms',
    aside: [
      facts([
        ['deepest queue', sayNumber(pool.max_depth)],
        ['wait p99', sayTime(pool.wait_p99_ms)],
        ['workers', sayNumber(pool.size)],
        ['jobs', sayNumber(pool.jobs)],
      ]),
    ],
    height: 100,
    values: binned(first, [depth]),
    series: [
      { paths: steps, stroke: themeColor('queue'), fill: themeColor('queue-wash'), width: 1.5 },
    ],
    range: (_plot, _min, max) => [0, Math.max(4, 1.08 * (max ?? 0))],
    axis: { values: (_plot, ticks) => ticks.map((n) => (Number.isInteger(n) ? sayNumber(n) : '')) },
    describe(at) {
      const bin = peakNear(depth, first, at);
      return bin === null
        ? []
        : [`Up to ${sayNumber(depth[bin])} queued`, `at ${sayInstant(at.time)}`];
    },
  };
}

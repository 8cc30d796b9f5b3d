// The one time axis: what is in view, the ways to move it, and the charts that follow it.
import uPlot from 'uplot';
import { data, traceEnd, traceStart } from './data.js';
import { button, byId, el, fill, marked, showTip } from './dom.js';
import { axisLook } from './paint.js';
import { localOffset, sayClock, sayInstant, sayTime } from './wording.js';

/**
 * @typedef {object} ChartSpec
 * @property {string} id
 * @property {string} title
 * @property {string} about
 * @property {import('./dom.js').Child[]} aside
 * @property {import('./dom.js').Child[]} [caption]
 * @property {number} height
 * @property {uPlot.AlignedData} values
 * @property {uPlot.Series[]} series
 * @property {uPlot.Scale.Range} range
 * @property {uPlot.Axis} axis
 * @property {(chart: uPlot) => void} [paintBelow]
 * @property {(chart: uPlot) => void} [paintAbove]
 * @property {(at: Pointed) => string[]} describe
 * @property {(at: Pointed) => void} [click]
 * @property {boolean} [isBare] with no time labels
 *
 * @typedef {{time: number, value: number, slack: number}} Pointed `slack` is a few pixels' time
 */

const NARROWEST_VIEW = 0.05;
const TICK_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400, 604_800,
    2_592_000,
  ].map((seconds) => seconds * 1000),
);

const inView = { start: traceStart, end: traceEnd };
/** @type {uPlot[]} */
let plots = [];

/**
 * @param {number} start
 * @param {number} end
 */
function showRange(start, end) {
  const length = Math.min(Math.max(end - start, NARROWEST_VIEW), traceEnd - traceStart);
  inView.start = Math.max(traceStart, Math.min(start, traceEnd - length));
  inView.end = inView.start + length;
  for (const plot of plots) plot.setScale('x', { min: inView.start, max: inView.end });
  const step = Math.min(1000, length / 200);
  fill(byId('range'), `${sayInstant(inView.start, step)} to ${sayInstant(inView.end, step)}`);
}

const showAll = () => showRange(traceStart, traceEnd);

/**
 * @param {number} start
 * @param {number} length
 */
export function showMoment(start, length) {
  const margin = Math.max(length * 0.6, 20);
  showRange(Math.max(traceStart, start - margin), Math.min(traceEnd, start + length + margin));
}

/**
 * @param {number} factor
 * @param {number} [centre]
 */
function zoomBy(factor, centre = (inView.start + inView.end) / 2) {
  showRange(centre - (centre - inView.start) / factor, centre + (inView.end - centre) / factor);
}

/** @param {number} share of what is in view */
function panBy(share) {
  const shift = share * (inView.end - inView.start);
  showRange(inView.start + shift, inView.end + shift);
}

export function addZoomControls() {
  /** @type {[label: string, name: string, keys: string[], action: () => void][]} */
  const moves = [
    ['←', 'Earlier', ['ArrowLeft'], () => panBy(-0.25)],
    ['→', 'Later', ['ArrowRight'], () => panBy(0.25)],
    ['−', 'Zoom out', ['-'], () => zoomBy(0.5)],
    ['+', 'Zoom in', ['+', '='], () => zoomBy(2)],
    ['All', 'Show all', ['0', 'Escape'], showAll],
  ];
  const buttons = moves.map(([label, name, , action]) =>
    marked(button('button', label, action), { 'aria-label': name, title: name }),
  );
  fill(byId('zoom'), marked(el('output'), { id: 'range' }), ...buttons);
  byId('charts').addEventListener('keydown', (event) => {
    const move = moves.find(([, , keys]) => keys.includes(event.key));
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move[3]();
  });
  showAll();
}

/**
 * @param {uPlot} plot
 * @param {MouseEvent} event
 * @returns {Pointed}
 */
function pointedAt(plot, event) {
  const box = plot.over.getBoundingClientRect();
  return {
    time: plot.posToVal(event.clientX - box.left, 'x'),
    value: plot.posToVal(event.clientY - box.top, 'y'),
    slack: (4 * (inView.end - inView.start)) / box.width,
  };
}

/**
 * @param {uPlot} plot
 * @param {ChartSpec} spec
 */
function listenTo(plot, spec) {
  const { over } = plot;
  over.addEventListener('mousemove', (event) =>
    showTip(spec.describe(pointedAt(plot, event)), event),
  );
  over.addEventListener('mouseleave', () => showTip([]));
  over.addEventListener('click', (event) => spec.click?.(pointedAt(plot, event)));
  over.addEventListener('dblclick', showAll);
  over.addEventListener('wheel', (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(event.deltaY < 0 ? 1.25 : 0.8, pointedAt(plot, event).time);
  });
}

/** @param {uPlot} plot */
function zoomToSelection(plot) {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (width > 0) showRange(plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x'));
}

/**
 * @param {((chart: uPlot) => void) | undefined} paint
 * @returns {(plot: uPlot) => void}
 */
const clipped = (paint) => (plot) => {
  plot.ctx.save();
  plot.ctx.beginPath();
  plot.ctx.rect(plot.bbox.left, plot.bbox.top, plot.bbox.width, plot.bbox.height);
  plot.ctx.clip();
  paint?.(plot);
  plot.ctx.restore();
};

/** @param {number} width of a chart */
export const gutterFor = (width) => (width < 560 ? 58 : 100);

/**
 * Where the clock read 0 ms. Null for steps too fine for it, and if the axis has no one clock.
 * @param {number} step
 */
const clockZero = (step) => (step >= 1 ? data.overview.began_ms : null);

/**
 * Ticks fall on round times of the local clock.
 * @type {uPlot.Axis.Splits}
 */
const splits = (_plot, _axis, min, max, step) => {
  const zero = clockZero(step);
  const shift = zero === null ? 0 : (zero + localOffset(zero + min)) % step;
  const first = Math.ceil((min + shift) / step);
  const length = Math.floor((max + shift) / step) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step - shift);
};

/**
 * @param {number} ms
 * @param {number} step
 */
function sayTick(ms, step) {
  const zero = clockZero(step);
  return zero === null ? sayInstant(ms, step) : sayClock(zero + ms, step);
}

/**
 * @param {ChartSpec} spec
 * @param {number} width
 * @returns {uPlot.Options}
 */
function optionsFor(spec, width) {
  /** @type {uPlot.Axis.Values} */
  const values = (_plot, ticks, _axis, _space, step) =>
    ticks.map((ms) => (spec.isBare ? '' : sayTick(ms, step)));
  return {
    width,
    height: spec.height,
    padding: [spec.isBare ? 0 : 8, 26, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false, dist: 4 },
      sync: { key: 'time', filters: { pub: (type) => type === 'mousemove' } },
    },
    scales: {
      x: { time: false, range: () => [inView.start, inView.end] },
      y: { range: spec.range },
    },
    axes: [
      { ...axisLook(), size: spec.isBare ? 1 : 24, gap: 8, space: 90, incrs: TICK_STEPS, splits, values },
      { ...axisLook(), size: gutterFor(width), space: 26, ...spec.axis },
    ],
    series: [{}, ...spec.series.map((series) => ({ points: { show: false }, ...series }))],
    hooks: {
      drawAxes: [clipped(spec.paintBelow)],
      draw: [clipped(spec.paintAbove)],
      setSelect: [zoomToSelection],
    },
  };
}

/** @param {ChartSpec} spec */
function addChart(spec) {
  const holder = marked(el('div.plot'), {
    role: 'img',
    'aria-label': `${spec.title}: ${spec.about}`,
  });
  const heading = el('h3', spec.title, el('span.note', spec.about));
  const row = el(
    'div.chart',
    el('div', heading, holder, ...(spec.caption ?? [])),
    el('div.aside', ...spec.aside),
  );
  byId('charts').append(marked(row, { id: spec.id }));
  const plot = new uPlot(optionsFor(spec, holder.clientWidth), spec.values, holder);
  listenTo(plot, spec);
  plots.push(plot);
}

/** @param {ChartSpec[]} specs */
export function showCharts(specs) {
  for (const plot of plots) plot.destroy();
  plots = [];
  fill(byId('charts'));
  specs.forEach(addChart);
}

export function repaintCharts() {
  for (const plot of plots) plot.redraw(false);
}

/**
 * Where a stretch of time lies on a chart's canvas. It is never too thin to see.
 * @param {uPlot} plot
 * @param {number} start
 * @param {number} length
 */
export function stretchOn(plot, start, length) {
  if (start > inView.end || start + length < inView.start) return null;
  const x = plot.valToPos(Math.max(start, inView.start), 'x', true);
  const end = plot.valToPos(Math.min(start + length, inView.end), 'x', true);
  return {
    x,
    width: Math.max(end - x, 2 * devicePixelRatio),
    isWidened: end - x < devicePixelRatio,
  };
}

/**
 * The share of its row's height that a bar takes. Many widened bars would read as one solid one, so
 * theirs shows their length.
 * @param {{isWidened: boolean}} place
 * @param {number} length
 * @param {number} longest
 */
export const heightShare = ({ isWidened }, length, longest) =>
  isWidened ? Math.max(0.2, Math.min(1, length / longest)) : 1;

/** @type {uPlot.Axis} */
export const durationAxis = {
  values: (_plot, ticks) =>
    ticks.map((ms) => {
      if (ms >= 300_000) return sayTime(ms);
      return ms >= 1000
        ? `${Number((ms / 1000).toPrecision(3))} s`
        : `${Number(ms.toPrecision(3))} ms`;
    }),
};

// Colours for canvases. Each has its own hatching, so that none is told by hue alone.
import { el } from './dom.js';
import { visible } from './wording.js';

const HUES = [
  '#56a0e0',
  '#f0a23c',
  '#3dba94',
  '#d98bbb',
  '#d8cb4a',
  '#e8825a',
  '#9d94ec',
  '#a0a9b4',
  '#8fc96b',
  '#63cfd8',
];
const HATCHES = [
  '',
  'M-2 10L10-2M-2 2L2-2M6 10L10 6',
  'M1 2h2M5 6h2',
  'M-2-2L10 10M6-2L10 2M-2 6L2 10',
  'M0 4h8',
  'M4 0v8',
  'M0 0L8 8M8 0L0 8',
  'M0 4h8M4 0v8',
  'M0 6L4 2L8 6',
  'M2 1v3M6 5v3',
];
const TILE = 8;

/** @param {string} name one of the style sheet's colours */
export const themeColor = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {number} index */
export const hueOf = (index) => HUES[index % HUES.length];

/** @param {HTMLCanvasElement} canvas */
const contextOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

/** @param {number} index */
export function patternOf(index) {
  const size = Math.round(TILE * devicePixelRatio);
  const tile = Object.assign(document.createElement('canvas'), { width: size, height: size });
  const context = contextOf(tile);
  context.scale(size / TILE, size / TILE);
  context.fillStyle = hueOf(index);
  context.fillRect(0, 0, TILE, TILE);
  context.strokeStyle = '#00000059';
  // Past the last hue, the pairs are new ones.
  context.stroke(new Path2D(HATCHES[(index + Math.floor(index / HUES.length)) % HATCHES.length]));
  return /** @type {CanvasPattern} */ (context.createPattern(tile, 'repeat'));
}

/**
 * A name with its key.
 * @param {number} index
 * @param {string} name
 */
export function keyed(index, name) {
  const swatch = /** @type {HTMLCanvasElement} */ (el('canvas.swatch'));
  swatch.width = swatch.height = Math.round(14 * devicePixelRatio);
  const context = contextOf(swatch);
  context.fillStyle = patternOf(index);
  context.fillRect(0, 0, swatch.width, swatch.height);
  return el('span.keyed', swatch, name);
}

/** @param {number} [scale] */
const chartFont = (scale = 1) => `${Math.round(11 * scale)}px system-ui, sans-serif`;

/**
 * Writes the first of the wordings that fits, if one does, on a plain ground.
 * @param {CanvasRenderingContext2D} context
 * @param {string[]} wordings
 * @param {{x: number, y: number, room: number, ink: string, ground: string}} place `y` is its middle
 */
export function paintLabel(context, wordings, { x, y, room, ink, ground }) {
  const unit = devicePixelRatio;
  if (room < 24 * unit) return;
  context.font = chartFont(unit);
  context.textAlign = 'left';
  context.textBaseline = 'middle';
  const label = wordings
    .map(visible)
    .find((text) => context.measureText(text).width <= room - 6 * unit);
  if (!label) return;
  context.fillStyle = ground;
  context.fillRect(
    x + unit,
    y - 6.5 * unit,
    context.measureText(label).width + 4 * unit,
    13 * unit,
  );
  context.fillStyle = ink;
  context.fillText(label, x + 3 * unit, y + unit / 2);
}

/** The look that all axes share. */
export const axisLook = () => ({
  font: chartFont(),
  stroke: themeColor('dim'),
  grid: { stroke: themeColor('grid'), width: 1 },
  ticks: { show: false },
  gap: 4,
});

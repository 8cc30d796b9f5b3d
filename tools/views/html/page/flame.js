// A flame graph, callers on top. Its frames are buttons, and the arrow keys move among them.
import { data } from './data.js';
import { button, el, fill, marked, showTip } from './dom.js';
import { sayShare, sayTime } from './wording.js';

/**
 * @typedef {object} Box
 * @property {string} name
 * @property {number} sort as in the data's nodes, or OTHER_SORT
 * @property {number} ms
 * @property {Box | null} parent
 * @property {Map<string, Box>} children
 *
 * @typedef {{box: Box, depth: number, left: number, width: number}} Placed in shares of the width
 */

const FRAME_SORTS = [
  ['runtime.script', 'JavaScript of the runtime'],
  ['runtime.native', 'native code of the runtime'],
  ['dependency.script', 'JavaScript of a dependency'],
  ['dependency.native', 'native code of a dependency'],
  ['own.script', 'your JavaScript'],
  ['own.native', 'your native code'],
  ['other', ''],
];
const FIRST_PROGRAM_SORT = 2;
const OTHER_SORT = 6;
const CALLERS_LEFT_OUT = -2;
const RUNTIME_FRAMES_SHOWN = 6;
const ROW_HEIGHT = 20;
const THINNEST_FRAME = 0.004;

/**
 * @param {number} node
 * @param {boolean} showsCallers
 */
function framesOf(node, showsCallers) {
  if (node < 0) return [{ name: '(stacks left out to keep this page small)', sort: OTHER_SORT }];
  const frames = [];
  for (let at = node; at >= 0; at = data.flame.nodes[at][0]) {
    const [parent, name, sort] = data.flame.nodes[at];
    frames.unshift({ name: data.flame.names[name], sort });
    if (parent === CALLERS_LEFT_OUT)
      return [{ name: '(rarer stacks, without their callers)', sort: OTHER_SORT }, ...frames];
  }
  if (showsCallers) return frames;
  const outermost = frames.findIndex(({ sort }) => sort >= FIRST_PROGRAM_SORT);
  // A stack with none of the program's code is told by its innermost frames.
  return outermost < 0
    ? [{ name: '(in the runtime)', sort: OTHER_SORT }, ...frames.slice(-RUNTIME_FRAMES_SHOWN)]
    : frames.slice(outermost);
}

/**
 * @param {import('./data.js').Profile} profile
 * @param {boolean} showsCallers
 */
function treeOf(profile, showsCallers) {
  /** @type {Box} */
  const root = {
    name: 'all sampled time',
    sort: OTHER_SORT,
    ms: 0,
    parent: null,
    children: new Map(),
  };
  for (const [node, us] of profile) {
    let box = root;
    root.ms += us / 1000;
    for (const { name, sort } of framesOf(node, showsCallers)) {
      const child = box.children.get(name) ?? {
        name,
        sort,
        ms: 0,
        parent: box,
        children: new Map(),
      };
      box.children.set(name, child);
      child.ms += us / 1000;
      box = child;
    }
  }
  return root;
}

/** @param {Box} focus which, like its callers, takes the whole width */
function layOut(focus) {
  /** @type {Placed[]} */
  const placed = [];
  /** @type {Box[]} */
  const callers = [];
  for (let box = focus.parent; box; box = box.parent) callers.unshift(box);
  callers.forEach((box, depth) => placed.push({ box, depth, left: 0, width: 1 }));
  /** @type {(box: Box, depth: number, left: number) => void} */
  const place = (box, depth, left) => {
    placed.push({ box, depth, left, width: box.ms / focus.ms });
    let next = left;
    for (const child of [...box.children.values()].sort((a, b) => b.ms - a.ms)) {
      if (child.ms / focus.ms >= THINNEST_FRAME) place(child, depth + 1, next);
      next += child.ms / focus.ms;
    }
  };
  place(focus, callers.length, 0);
  return placed;
}

/**
 * @param {Placed[]} placed
 * @param {Placed} from
 * @param {string} key
 */
function neighbour(placed, from, key) {
  const row = placed.filter(({ depth }) => depth === from.depth);
  if (key === 'ArrowUp') return placed.find(({ box }) => box === from.box.parent);
  if (key === 'ArrowDown') return placed.find(({ box }) => box.parent === from.box);
  if (key === 'ArrowLeft') return row[row.indexOf(from) - 1];
  return key === 'ArrowRight' ? row[row.indexOf(from) + 1] : undefined;
}

/**
 * @param {Placed} place
 * @param {Box} root
 * @param {() => void} zoom
 */
function frameButton({ box, depth, left, width }, root, zoom) {
  const [classes, sortName] = FRAME_SORTS[box.sort];
  const lines = [box.name, `${sayTime(box.ms)}, ${sayShare(box.ms / root.ms)}`, sortName].filter(
    Boolean,
  );
  const brief = box.name.replace(/^(v8::(internal::)?|node::)(\(anonymous namespace\)::)?/, '');
  const label = width > 0.4 ? box.name : width > 0.02 ? brief : '';
  const frame = button(`button.frame.${classes}`, label, zoom);
  if (width > 0.2) frame.append(el('span', sayTime(box.ms)));
  Object.assign(frame.style, {
    left: `${100 * left}%`,
    width: `${100 * width}%`,
    top: `${depth * ROW_HEIGHT}px`,
  });
  frame.addEventListener('mousemove', (event) => showTip(lines, event));
  frame.addEventListener('focus', () => {
    const { x, bottom } = frame.getBoundingClientRect();
    showTip(lines, { clientX: x, clientY: bottom - 12 });
  });
  for (const type of ['mouseleave', 'blur']) frame.addEventListener(type, () => showTip([]));
  return marked(frame, { 'aria-label': lines.join(', '), tabindex: '-1' });
}

/**
 * @param {HTMLElement} graph
 * @param {Box} root
 * @param {Box} focus
 */
function drawFlame(graph, root, focus) {
  const placed = layOut(focus);
  const frames = placed.map((place) =>
    frameButton(place, root, () => drawFlame(graph, root, place.box).focus()),
  );
  frames.forEach((frame, i) =>
    frame.addEventListener('keydown', (event) => {
      const next = neighbour(placed, placed[i], event.key);
      if (!next) return;
      event.preventDefault();
      frames[placed.indexOf(next)].focus();
    }),
  );
  fill(graph, ...frames).style.height =
    `${(Math.max(...placed.map(({ depth }) => depth)) + 1) * ROW_HEIGHT}px`;
  return marked(frames[placed.findIndex(({ box }) => box === focus)], { tabindex: '0' });
}

let showsRuntimeCallers = false;

/** @param {import('./data.js').Profile} profile */
export function flameFigure(profile) {
  const graph = marked(el('div.flame'), { role: 'group', 'aria-label': 'Flame graph' });
  const draw = () => {
    const root = treeOf(profile, showsRuntimeCallers);
    drawFlame(graph, root, root);
  };
  const toggle = Object.assign(document.createElement('input'), {
    type: 'checkbox',
    checked: showsRuntimeCallers,
  });
  toggle.addEventListener('change', () => {
    showsRuntimeCallers = toggle.checked;
    draw();
  });
  draw();
  const sorts = new Set(profile.flatMap(([node]) => framesOf(node, true).map(({ sort }) => sort)));
  const key = [...sorts]
    .filter((sort) => sort !== OTHER_SORT)
    .sort((a, b) => b - a)
    .map((sort) => el(`span.sample.${FRAME_SORTS[sort][0]}`, FRAME_SORTS[sort][1]));
  return el(
    'div',
    el('div.key', ...key, el('label', toggle, ' Show the runtime’s callers')),
    el('div.tall', graph),
  );
}

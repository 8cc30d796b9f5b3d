// Builds elements. Strings only ever become text nodes, never markup.
import { visible } from './wording.js';

/** @typedef {Node | string | null | undefined | false} Child */

/** @param {Child[]} children */
const nodesOf = (children) =>
  children.flatMap((child) => (child ? [typeof child === 'string' ? visible(child) : child] : []));

/**
 * @param {string} selector a tag and its classes, such as "p.note"
 * @param {Child[]} children
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(' ');
  element.append(...nodesOf(children));
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, string>} attributes
 */
export function marked(element, attributes) {
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, visible(value));
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
  return element;
}

/**
 * @param {string} selector
 * @param {string} label
 * @param {() => void} action
 */
export function button(selector, label, action) {
  const element = el(selector, label);
  element.addEventListener('click', action);
  return element;
}

/**
 * @param {string[]} headings one that begins with ">" is of numbers, and aligned right
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  /** @type {(tag: string, column: number, child: Child) => HTMLElement} */
  const cell = (tag, column, child) =>
    el(headings[column][0] === '>' ? `${tag}.number` : tag, child);
  const head = el('tr', ...headings.map((text, i) => cell('th', i, text.replace(/^>/, ''))));
  const body = rows.map((row) => el('tr', ...row.map((child, i) => cell('td', i, child))));
  const scroller = el('div.scroller', el('table', el('thead', head), el('tbody', ...body)));
  return marked(scroller, { tabindex: '0' });
}

/** @param {[label: Child, value: string][]} pairs */
export const facts = (pairs) =>
  el('dl.facts', ...pairs.map(([label, value]) => el('div', el('dt', label), el('dd', value))));

/**
 * @param {number} share
 * @param {string} [selector]
 */
export function bar(share, selector = 'span.bar') {
  const element = el(selector);
  element.style.width = share > 0 ? `max(2px, ${100 * Math.min(1, share)}%)` : '0';
  return element;
}

/**
 * @param {string[]} lines the first is a title; with none the tip is hidden
 * @param {{clientX: number, clientY: number}} [at]
 */
export function showTip(lines, at) {
  const tip = byId('tip');
  tip.hidden = !lines.length;
  if (!lines.length || !at) return;
  fill(tip, ...lines.map((line, i) => el(i ? 'div' : 'strong', line)));
  const { clientWidth, clientHeight } = document.documentElement;
  const below = at.clientY + 18;
  tip.style.left = `${Math.max(4, Math.min(at.clientX + 14, clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${below + tip.offsetHeight < clientHeight ? below : at.clientY - tip.offsetHeight - 8}px`;
}

// Before and after, with --baseline.
import { data } from './data.js';
import { bar, byId, el, fill, table } from './dom.js';
import { badge } from './summary.js';
import { sayCount, sayNumber, sayShare, sayTime } from './wording.js';

/**
 * @typedef {import('./data.js').Measure} Measure
 * @typedef {import('./data.js').Run} Run
 */

/** @type {[key: string, label: string, say: (value: Measure) => string][]} */
const COMPARED = [
  ['lag_p99', 'Lag p99', sayTime],
  ['lag_max', 'Worst lag', sayTime],
  ['stalls', 'Stalls', sayNumber],
  ['saturation', 'Saturation', sayShare],
  ['utilization', 'Utilization', sayShare],
  ['pool_wait_p99', 'Pool wait p99', sayTime],
  ['pool_wait_max', 'Longest pool wait', sayTime],
  ['pool_depth', 'Deepest queue', sayNumber],
];
const CULPRITS_COMPARED = 12;

/**
 * @param {Measure} before
 * @param {Measure} after
 * @param {(value: Measure) => string} say
 */
function change(before, after, say) {
  if (before === null || after === null) return 'n/a';
  if (say(before) === say(after)) return 'same';
  const size = say(Math.abs(after - before));
  return after > before ? el('span.worse', `▲ up ${size}`) : el('span.better', `▼ down ${size}`);
}

/**
 * @param {Measure} before
 * @param {Measure} after
 */
function barPair(before, after) {
  const most = Math.max(before ?? 0, after ?? 0) || 1;
  return el('div.track.two', bar((before ?? 0) / most, 'span.bar.dim'), bar((after ?? 0) / most));
}

/**
 * Two checkouts differ in their folders and line numbers, so a culprit is its name and file name.
 * @param {Run} run
 */
function culpritsOf(run) {
  /** @type {Map<string, {stalls: number, ms: number}>} */
  const totals = new Map();
  for (const culprit of run.culprits) {
    const file = culprit.file ? ` (${culprit.file.replace(/.*\//s, '')})` : '';
    const name = culprit.function
      ? culprit.function + file
      : `no culprit, cause ${culprit.cause ?? 'n/a'}`;
    const { stalls, ms } = totals.get(name) ?? { stalls: 0, ms: 0 };
    totals.set(name, { stalls: stalls + (culprit.stalls ?? 0), ms: ms + (culprit.total_ms ?? 0) });
  }
  // A culprit that is not listed had no stalls only if the list is whole.
  const absent = run.totals.stalls === null || run.has_more_culprits ? null : { stalls: 0, ms: 0 };
  return {
    names: [...totals.keys()],
    of: (/** @type {string} */ name) => totals.get(name) ?? absent,
  };
}

/** @param {Run} baseline */
function culpritTable(baseline) {
  const [before, after] = [baseline, data.now].map(culpritsOf);
  /** @param {{stalls: number, ms: number} | null} total */
  const say = (total) =>
    !total
      ? 'n/a'
      : total.stalls
        ? `${sayTime(total.ms)} in ${sayCount(total.stalls, 'stall')}`
        : 'none';
  const rows = [...new Set([...before.names, ...after.names])]
    .map((name) => ({ name, old: before.of(name), now: after.of(name) }))
    .map((row) => ({ ...row, weight: Math.max(row.old?.ms ?? 0, row.now?.ms ?? 0) }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, CULPRITS_COMPARED)
    .map(({ name, old, now }) => [
      el('code', name),
      say(old),
      say(now),
      change(old?.ms ?? null, now?.ms ?? null, sayTime),
    ]);
  return rows.length > 0 && table(['Culprit', '>Before', '>After', 'Change'], rows);
}

export function showComparison() {
  const { before, now } = data;
  if (!before) return;
  const rows = COMPARED.map(([key, label, say]) => {
    const [old, latest] = [before.totals[key], now.totals[key]];
    return [label, say(old), say(latest), change(old, latest, say), barPair(old, latest)];
  });
  fill(
    byId('comparison'),
    el('h2', 'Before and after', el('span.note', 'the worst loop and pool of each run')),
    table(
      ['', '>Before', '>After', 'Change', 'Before (upper bar) and after'],
      [
        ['Verdict', badge(before.verdict), badge(now.verdict), '', ''],
        ['Recorded for', sayTime(before.duration_ms), sayTime(now.duration_ms), '', ''],
        ...rows,
      ],
    ),
    culpritTable(before),
  ).hidden = false;
}

// The list of a loop's stalls, and the flame graph of all of them or one.
import { bar, button, byId, el, fill, marked, table } from './dom.js';
import { flameFigure } from './flame.js';
import { sayInstant, sayNumber, sayTime } from './wording.js';

/**
 * @typedef {import('./data.js').Loop} Loop
 * @typedef {import('./data.js').Stall} Stall
 */

/**
 * @param {Loop} loop
 * @param {(stall: Stall | null) => void} choose
 */
function stallTable({ stalls }, choose) {
  const rows = stalls.map((stall) => [
    button('button.link', sayInstant(stall.start_ms), () => choose(stall)),
    sayTime(stall.duration_ms),
    el(
      'div.track',
      bar(
        stall.duration_ms / stalls[0].duration_ms,
        stall.counted ? 'span.bar.alarm' : 'span.bar.dim',
      ),
    ),
    stall.phase ?? 'n/a',
    stall.cause ?? 'n/a',
    el(
      'span',
      el('code', stall.view.culprit),
      stall.view.requests && ` ${stall.view.requests}`,
      el('span.note', stall.finished ? '' : ' unfinished', stall.counted ? '' : ' not counted'),
    ),
  ]);
  return table(['At', '>Length', '', 'Phase', 'Cause', 'Culprit'], rows);
}

/**
 * @param {Loop | undefined} loop
 * @param {(stall: Stall | null) => void} choose
 */
export function showStalls(loop, choose) {
  const section = byId('stalls');
  section.hidden = !loop?.stalls.length;
  if (!loop?.stalls.length) return;
  const isCut = loop.stall_count > loop.stalls.length;
  const count = isCut
    ? `the ${sayNumber(loop.stalls.length)} longest of ${sayNumber(loop.stall_count)}`
    : 'longest first';
  fill(
    section,
    el('h2', 'Stalls', el('span.note', `${loop.view.name}, ${count}`)),
    stallTable(loop, choose),
    marked(el('div'), { id: 'flame' }),
  );
}

/** @param {Stall} stall */
function stallDetails(stall) {
  const causes = Object.entries(stall.causes_ms ?? {})
    .filter(([, ms]) => ms >= stall.duration_ms / 100)
    .map(([cause, ms]) => `${cause} ${sayTime(ms)}`);
  const call =
    stall.system_call &&
    `; asleep in ${stall.system_call}${stall.subject ? `: ${stall.subject}` : ''}`;
  return el(
    'p',
    stall.view.blame && el('code', stall.view.blame),
    ' ',
    el('span.note', causes.join(', '), call, stall.trigger && `; set off by: ${stall.trigger}`),
  );
}

/** @param {Loop} loop */
const hasTimeOffCpu = ({ stalls }) =>
  stalls.some(
    ({ counted, causes_ms, duration_ms }) =>
      counted && (causes_ms?.descheduled ?? 0) > duration_ms / 10,
  );

/**
 * @param {Loop} loop
 * @param {Stall | null} stall
 */
function whyNoFlame(loop, stall) {
  if (stall?.cause === 'descheduled')
    return 'The thread was kept off the CPU, so no code is to blame.';
  if (stall || loop.stalls.some(({ counted }) => counted)) return 'No stack was sampled.';
  return 'No stall counts. Choose one above to see its stacks.';
}

/**
 * @param {Loop | undefined} loop
 * @param {Stall | null} stall
 * @param {(stall: Stall | null) => void} choose
 */
export function showFlame(loop, stall, choose) {
  if (!loop?.stalls.length) return;
  byId('stalls')
    .querySelectorAll('tbody tr')
    .forEach((row, i) => {
      row.setAttribute('aria-current', String(loop.stalls[i] === stall));
    });
  const profile = (stall ?? loop).view.profile.filter(([, us]) => us > 0);
  const about = stall
    ? `the ${sayTime(stall.duration_ms)} at ${sayInstant(stall.start_ms)}`
    : 'all stalls that count';
  fill(
    byId('flame'),
    el(
      'h3',
      'Where the time went',
      el('span.note', about),
      stall && button('button.link', 'Show all stalls', () => choose(null)),
    ),
    stall && stallDetails(stall),
    !stall &&
      profile.length > 0 &&
      hasTimeOffCpu(loop) &&
      el('p.note', 'Time for which the thread was kept off the CPU has no stack, and is left out.'),
    profile.length ? flameFigure(profile) : el('p.note', whyNoFlame(loop, stall)),
  );
}

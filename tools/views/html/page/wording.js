// How numbers read. Times and shares are rounded as in the text report.

/** @typedef {import('./data.js').Measure} Measure */

/** @param {Measure | undefined} ms */
export function sayTime(ms) {
  if (typeof ms !== 'number') return 'n/a';
  if (ms < 0.0005) return ms > 0 ? '<0.001 ms' : '0 ms';
  if (ms < 999.5) return `${ms.toFixed(ms < 0.0095 ? 3 : ms < 0.095 ? 2 : ms < 9.95 ? 1 : 0)} ms`;
  if (ms < 300_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** @param {Measure | undefined} share */
export function sayShare(share) {
  if (typeof share !== 'number') return 'n/a';
  if (share > 0 && share < 0.001) return '<0.1%';
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/** @param {Measure | undefined} count */
export const sayNumber = (count) =>
  typeof count === 'number' ? Math.round(count).toLocaleString('en-US') : 'n/a';

/**
 * @param {Measure} count
 * @param {string} noun
 */
export const sayCount = (count, noun) =>
  `${sayNumber(count)} ${noun}${count === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`;

/**
 * A time into the trace: "2.904 s", or from a minute on, "12:03.250".
 * @param {number} ms
 * @param {number} [step] the difference that must show
 */
export function sayInstant(ms, step = 1) {
  const digits = Math.max(0, Math.ceil(3 - Math.log10(step) - 1e-9));
  const seconds = Number((Math.max(0, ms) / 1000).toFixed(digits));
  if (seconds < 60) return `${seconds.toFixed(digits)} s`;
  const rest = (seconds % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, '0');
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, '0')}:${rest}`;
}

/**
 * Unix time as the local clock shows it: "2027-01-04T14:32:10.250".
 * @param {number} time
 */
const localIso = (time) => new Date(time + localOffset(time)).toISOString().slice(0, -1);

/** @param {number} time */
export const localOffset = (time) => -60_000 * new Date(time).getTimezoneOffset();

/**
 * A tick of the axis: "14:32:10.25", "14:32", or for long steps "01-04 06:00".
 * @param {number} time
 * @param {number} step
 */
export function sayClock(time, step) {
  const text = localIso(Math.round(time));
  if (step >= 3_600_000) return text.slice(5, 16).replace('T', ' ');
  return text.slice(11, step >= 60_000 ? 16 : step >= 1000 ? 19 : step >= 100 ? 21 : 23);
}

/**
 * "2027-01-04 14:02:10 to 14:17:10 GMT+1".
 * @param {number} first
 * @param {number} last
 */
export function sayRange(first, last) {
  const format = new Intl.DateTimeFormat('en-US', { timeZoneName: 'short' });
  const [from, to] = [first, last].map((time) => ({
    day: localIso(time).slice(0, 10),
    hour: sayClock(time, 1000),
    zone: format.formatToParts(time).find(({ type }) => type === 'timeZoneName')?.value,
  }));
  return from.day === to.day && from.zone === to.zone
    ? `${from.day} ${from.hour} to ${to.hour} ${to.zone}`
    : `${from.day} ${from.hour} ${from.zone} to ${to.day} ${to.hour} ${to.zone}`;
}

/**
 * Spells out the characters of a traced program's text that would hide, or reorder what is near.
 * @param {string} text
 */
export const visible = (text) =>
  text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return `\\${code < 0x80 ? 'x' : 'u'}${code.toString(16).padStart(code < 0x80 ? 2 : 4, '0')}`;
  });

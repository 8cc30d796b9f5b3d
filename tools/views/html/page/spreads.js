// The lag distribution, and poll timeouts asked for against time waited.
import { bar, byId, el, facts, fill, table } from './dom.js';
import { sayNumber, sayShare, sayTime } from './wording.js';

/** @typedef {import('./data.js').Loop} Loop */

/** @param {Loop} loop */
function lagSpread({ view, saturation, turns }) {
  const rows = view.lag_bands.map(({ label, share }) => [
    label,
    sayShare(share),
    el('div.track', bar(share)),
  ]);
  return [
    el('h2', 'Lag distribution'),
    el('p.note', 'How long an event that arrives at a random instant waits for the loop.'),
    table(['Lag', '>Share of time', ''], rows),
    facts([
      ['saturation (lag over 10 ms)', sayShare(saturation)],
      ['turns', sayNumber(turns)],
    ]),
  ];
}

/** @param {import('./data.js').TimeoutBand[]} bands */
function pollsByTimeout(bands) {
  const most = Math.max(1, ...bands.map(({ polls }) => polls ?? 0));
  return table(
    ['Timeout', '>Polls', '', '>Mean asked'],
    bands.map(({ label, polls, asked_ms }) => [
      label,
      sayNumber(polls),
      el('div.track', bar((polls ?? 0) / most)),
      asked_ms === null ? '' : sayTime(asked_ms),
    ]),
  );
}

/** @param {import('./data.js').TimeoutBand[]} bands */
const askedAgainstWaited = (bands) =>
  table(
    ['Timeout', '>Polls', '>Mean asked', '>Mean waited', 'Waited of asked'],
    bands.map(({ label, polls, asked_ms, waited_ms }) => [
      label,
      sayNumber(polls),
      asked_ms === null ? '' : sayTime(asked_ms),
      waited_ms === null && !polls ? '' : sayTime(waited_ms),
      Boolean(asked_ms && waited_ms) &&
        el('div.track.whole', bar((waited_ms ?? 0) / (asked_ms ?? 1))),
    ]),
  );

/** @param {Loop} loop */
function pollSpread({ view, poll, timer_lateness_ms }) {
  const bands = view.timeout_bands;
  const hasCalls = bands.some(({ waited_ms }) => waited_ms !== null);
  const sleeps = bands.slice(1).reduce((sum, { polls }) => sum + (polls ?? 0), 0);
  const source = hasCalls
    ? 'What each poll call asked for, and how long it really waited.'
    : 'This trace has the total time waited. Record with --detail full to see it for each timeout.';
  /** @type {[string, string][]} */
  const wakes = Object.entries(poll.woken_by).map(([what, count]) => [
    `woken by ${what}`,
    sayNumber(count),
  ]);
  return [
    el('h2', 'Poll timeouts'),
    el('p.note', source),
    hasCalls ? askedAgainstWaited(bands) : pollsByTimeout(bands),
    facts([
      ['waited in all', sayTime(poll.wait_ms)],
      [
        'mean wait, with a timeout other than zero',
        sayTime(sleeps && poll.wait_ms !== null ? poll.wait_ms / sleeps : null),
      ],
      ...wakes,
      ['timers late by, p99', sayTime(timer_lateness_ms.p99)],
    ]),
  ];
}

/** @param {Loop | undefined} loop */
export function showSpreads(loop) {
  const ran = loop?.view.timeline ? loop : null;
  fill(byId('lag'), ...(ran ? lagSpread(ran) : [])).hidden = !ran;
  fill(byId('polls'), ...(ran ? pollSpread(ran) : [])).hidden = !ran;
}

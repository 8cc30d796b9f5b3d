// The verdict, the findings and the credits.
import { data } from './data.js';
import { byId, el, facts, fill, marked } from './dom.js';
import { sayCount, sayInstant, sayNumber, sayRange, sayShare, sayTime, visible } from './wording.js';

/** @type {Record<string, string>} */
const SEVERITY_SIGNS = { healthy: '✓', watch: '●', bad: '▲', critical: '■', incomplete: '?' };
const FINDINGS_UNFOLDED = 4;

/** @param {string | null} severity which in a baseline can be any text */
export const badge = (severity) =>
  severity && Object.hasOwn(SEVERITY_SIGNS, severity)
    ? el(
        `span.badge.${severity}`,
        marked(el('span', `${SEVERITY_SIGNS[severity]} `), { 'aria-hidden': 'true' }),
        severity,
      )
    : el('span', 'n/a');

function subtitle() {
  const { processes } = data.overview;
  const { from, to } = data.report;
  const { from_ms } = data.bins;
  return [
    processes > 1 && `and ${sayCount(processes - 1, 'more process')}`,
    `${sayTime(data.report.duration_ms)}${from_ms ? ` from ${sayInstant(from_ms)}` : ''}`,
    from && to && sayRange(Date.parse(from), Date.parse(to)),
  ]
    .filter(Boolean)
    .join(' · ');
}

export function showVerdict() {
  const { title, caveats } = data.overview;
  const { totals } = data.now;
  document.title = visible(`${data.report.verdict}: ${title} · uvscope`);
  fill(
    byId('verdict'),
    el('h1', badge(data.report.verdict), ' ', title),
    el('p.note', subtitle()),
    facts([
      ['lag p99', sayTime(totals.lag_p99)],
      ['worst lag', sayTime(totals.lag_max)],
      ['stalls', sayNumber(totals.stalls)],
      ['utilization', sayShare(totals.utilization)],
      ['pool wait p99', sayTime(totals.pool_wait_p99)],
    ]),
    caveats &&
      el(
        'div.caveats',
        ...caveats
          .trim()
          .split('\n')
          .map((line) => el('div', line)),
      ),
  );
}

/**
 * @param {import('./data.js').Finding} finding
 * @param {number} index
 */
function findingItem(finding, index) {
  const link =
    finding.view &&
    marked(el('a', `Show it at ${sayInstant(finding.at_ms ?? 0)}`), {
      href: `#finding-${index + 1}`,
    });
  return el(
    `li.finding.${finding.severity}`,
    el('h3', badge(finding.severity), ' ', finding.summary),
    el('ul', ...finding.details.map((detail) => el('li', detail))),
    el('p.advice', finding.advice, ' ', link),
  );
}

function sayNoFindings() {
  if (data.report.verdict === 'healthy')
    return 'No findings: nothing held the loop or the pool for long.';
  if (data.now.totals.lag_max === null)
    return 'No event loop ran in this trace, so there is nothing to judge.';
  return data.report.verdict === 'incomplete'
    ? 'No findings in what was measured.'
    : 'No single cause stands out.';
}

export function showFindings() {
  const items = data.report.findings.map(findingItem);
  const folded = items.slice(FINDINGS_UNFOLDED);
  const cut = data.overview.findings - items.length;
  fill(
    byId('findings'),
    items.length ? el('ol', ...items.slice(0, FINDINGS_UNFOLDED)) : el('p.calm', sayNoFindings()),
    folded.length > 0 &&
      el('details', el('summary', sayCount(folded.length, 'more finding')), el('ol', ...folded)),
    cut > 0 && el('p.note', `uvscope report --all lists ${sayNumber(cut)} more.`),
  );
}

export function showCredits() {
  fill(
    byId('credits'),
    `Made by uvscope ${data.overview.version}. Charts by uPlot, © Leon Sorokin, under the MIT licence. `,
    'This file holds names and paths from the traced program, and sends nothing anywhere.',
  );
}

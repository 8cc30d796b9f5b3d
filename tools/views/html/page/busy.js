// Where all of a loop's busy time went, by function and by route.
import { bar, byId, el, fill, table } from './dom.js';
import { sayCount, sayShare, sayTime } from './wording.js';

/** @param {number} share */
const shareBar = (share) => el('div.track', bar(share, 'span.bar.dim'));

/** @param {import('./data.js').BusyProfile} profile */
function busyTables({ functions, routes }) {
  const functionRows = functions.map(({ view, self, total }) => [
    el('code', view.name),
    sayShare(self),
    shareBar(self),
    sayShare(total),
  ]);
  const routeRows = routes.map(({ method, route, share }) => [
    el('code', `${method} ${route}`),
    sayShare(share),
    shareBar(share),
  ]);
  return [
    routes.length > 0 && table(['Route', '>Share', ''], routeRows),
    table(['Function', '>Itself', '', '>With what it calls'], functionRows),
  ];
}

/** @param {import('./data.js').Loop | undefined} loop */
export function showBusyTime(loop) {
  const section = byId('busy');
  section.hidden = !loop?.profile.samples;
  if (!loop?.profile.samples) return;
  const { functions, margin, samples, time_ms } = loop.profile;
  const about = `${loop.view.name}, ${sayTime(time_ms)} in ${sayCount(samples, 'sample')}`;
  fill(
    section,
    el('h2', 'Busy time', el('span.note', about)),
    ...(functions.length ? busyTables(loop.profile) : []),
    el(
      'p.note',
      functions.length
        ? `Shares are good to about ${Math.ceil(100 * (margin ?? 0))} points.`
        : 'There are too few samples to tell where it went.',
    ),
  );
}

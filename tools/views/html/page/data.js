// The data that the command embeds. Its report is that of `report --json`, trimmed, with a `view`
// added here and there. Times are microseconds since the trace began, unless named *_ms.

/**
 * @typedef {number | null} Measure null where it was not measured
 * @typedef {{p50: Measure, p99: Measure, max: Measure}} Spread
 * @typedef {[node: number, time: number][]} Profile the node -1 stands for stacks left out
 *
 * @typedef {object} Timeline a value for each bin from `first` on
 * @property {number} first
 * @property {number[]} lag the worst in the bin
 * @property {Record<string, number[]>} layers each phase's share of the bin, out of 10,000
 * @property {[start: number, duration: number, text: number][]} marks the longest stalls around
 *
 * @typedef {object} Stall
 * @property {number} start_ms
 * @property {number} duration_ms
 * @property {string | null} phase
 * @property {string | null} cause
 * @property {Record<string, number> | null} causes_ms
 * @property {string | null} system_call
 * @property {string | null} subject
 * @property {boolean} finished
 * @property {boolean} counted
 * @property {string | null} trigger
 * @property {{culprit: string | null, blame: string | null, requests: string | null,
 *   profile: Profile}} view
 *
 * @typedef {object} BusyProfile
 * @property {number} samples
 * @property {number} time_ms
 * @property {Measure} margin
 * @property {{view: {name: string}, self: number, total: number}[]} functions
 * @property {{method: string, route: string, share: number}[]} routes
 *
 * @typedef {{label: string, polls: Measure, asked_ms: Measure, waited_ms: Measure}} TimeoutBand
 *
 * @typedef {object} Loop
 * @property {Measure} turns
 * @property {Measure} utilization
 * @property {Measure} saturation
 * @property {Spread & {p90: Measure}} lag_ms
 * @property {Record<string, Measure>} phases_ms
 * @property {{wait_ms: Measure, woken_by: Record<string, Measure>}} poll
 * @property {Spread} timer_lateness_ms
 * @property {BusyProfile} profile
 * @property {number} stall_count
 * @property {Stall[]} stalls
 * @property {{name: string, id: number, timeline: Timeline | null, profile: Profile,
 *   lag_bands: {label: string, share: number}[], timeout_bands: TimeoutBand[]}} view
 *
 * @typedef {[queued: number, wait: number, run: number, kind: number, worker: number,
 *   state: number, text: number]} Job `kind` is an index into the pool's kinds
 *
 * @typedef {object} PoolView
 * @property {number} first
 * @property {number[]} depth the greatest in each bin from `first` on
 * @property {Job[]} jobs
 * @property {number} slow_jobs how many the trace has
 * @property {[start: number, end: number][]} whole where none of them is left out of `jobs`
 *
 * @typedef {object} Pool
 * @property {Measure} size
 * @property {Measure} jobs
 * @property {Measure} max_depth
 * @property {Measure} wait_p99_ms
 * @property {Measure} recommended_size
 * @property {boolean} cpu_bound
 * @property {{kind: string, jobs: number, wait_ms: Spread, run_ms: Spread}[]} kinds
 * @property {{kind: string}[]} starved
 * @property {{kind: string, state: string, age_ms: number, subject: string | null}[]} unfinished
 * @property {{size: number, kinds: {kind: string, max_wait_ms: number}[]}[]} what_if
 *
 * @typedef {object} Process
 * @property {string[]} unmeasured
 * @property {Measure} detail_since_ms
 * @property {Loop[]} loops
 * @property {Pool} pool
 * @property {{name: string, stall_ms: number, hidden_loops: number, hidden_unfinished: number,
 *   pool: PoolView | null}} view
 *
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} severity
 * @property {string} summary
 * @property {string[]} details
 * @property {string} advice
 * @property {Measure} at_ms
 * @property {{process: number, loop: number | null, length_ms: number} | null} view
 *
 * @typedef {object} Culprit
 * @property {string | null} function
 * @property {string | null} file
 * @property {string | null} cause
 * @property {Measure} stalls
 * @property {Measure} total_ms
 *
 * @typedef {object} Run the worst of each number in any loop or pool
 * @property {string | null} verdict
 * @property {Measure} duration_ms
 * @property {Record<string, Measure>} totals
 * @property {Culprit[]} culprits
 * @property {boolean} has_more_culprits
 *
 * @typedef {object} Flame
 * @property {string[]} names
 * @property {[parent: number, name: number, sort: number][]} nodes `sort` is 1 for native code,
 *   plus 2 for a dependency's or 4 for the user's; `parent` is -1 for none, or -2 if left out
 *
 * @typedef {object} PageData
 * @property {{version: string, title: string, began_ms: Measure, processes: number,
 *   findings: number, caveats: string}} overview
 * @property {{verdict: string, from: string | null, to: string | null, duration_ms: number,
 *   findings: Finding[], processes: Process[]}} report
 * @property {{from_ms: number, width_ms: number, count: number}} bins
 * @property {string[]} texts
 * @property {Flame} flame
 * @property {Run} now
 * @property {Run | null} before
 */

/** @type {PageData} */
export const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

export const traceStart = data.bins.from_ms;
export const traceEnd = traceStart + data.bins.width_ms * data.bins.count;

/** @param {number} ms */
export const binAt = (ms) => Math.floor((ms - traceStart) / data.bins.width_ms);

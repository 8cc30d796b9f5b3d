// Judges the report on a generated program by what the program measured of itself.
// docs/accuracy.md has the rules in words.
'use strict';

/** For Node's own work in the same span, and for the steps in which the kernel's clocks move. */
const SLACK_MS = 30;

/** The kernel tells a CPU's idle time in these steps, so `othersMs` can be that much too low. */
const STAT_STEP_MS = 10;

const wrong = (why) => ({ outcome: 'wrong', why });
const unknown = (why) => ({ outcome: 'unknown', why });
const offCpuMs = (stall) => stall.causes_ms?.descheduled ?? 0;
const ownMs = (stall) => stall.duration_ms - offCpuMs(stall);
const nameOf = (frame) => `${frame.function} (${frame.file}:${frame.line})`;

const stallsOf = (report) =>
  report.processes.flatMap(({ loops }) => loops).flatMap(({ role, stalls }) => stalls.map((stall) => ({ role, ...stall })));

function* checkEnding({ plan, status, marks }) {
  // Node gives no fixed status for an error in an exit handler.
  const expected = { natural: [0], 'process.exit': [3], error: plan.phase === 'shutdown' ? [0, 1, 6, 7] : [1] };
  if (!(expected[plan.ending] ?? [plan.ending]).includes(status)) yield wrong(`the program ended with ${status}`);
  else if (!marks.blocked) yield wrong('the program did not get through its block');
}

function* checkBlame({ plan, file, guiltyLines: [first, last] }, report) {
  const stalls = stallsOf(report).filter(({ phase }) => phase !== 'startup');
  for (const { culprit } of [...report.findings, ...report.culprits, ...stalls]) {
    if (!culprit) continue;
    const isInside = culprit.line === null || (culprit.line >= first && culprit.line <= last);
    if (!(plan.blocks && culprit.function === 'guilty' && culprit.file === file && isInside)) {
      yield wrong(`${nameOf(culprit)} is blamed`);
    }
  }
}

/** A reason fits if it is the setting's, or if what it names did use that CPU for a good part of the time. */
function* checkOffCpu({ plan, marks, othersMs }, report) {
  const last = Object.values(marks).at(-1);
  for (const stall of stallsOf(report).filter(({ off_cpu }) => off_cpu)) {
    const fits = {
      quota: plan.setting === 'quota',
      'other-processes': plan.setting === 'crowded' || othersMs + STAT_STEP_MS >= offCpuMs(stall) / 3,
      'own-threads': last.all - last.cpu >= offCpuMs(stall) / 3,
    };
    if (!fits[stall.off_cpu]) yield wrong(`${offCpuMs(stall)} ms off the CPU are put down to ${stall.off_cpu}`);
  }
}

/** Whether the program was kept waiting for a CPU, by its setting or by a busy machine. */
function wasShortOfCpu({ plan, marks, othersMs }) {
  const queuedMs = Object.values(marks).at(-1).queued - marks.ready.queued;
  return ['crowded', 'quota'].includes(plan.setting) || queuedMs >= 5 || othersMs >= 2 * SLACK_MS;
}

function* checkFindings(run, report, expectedKinds) {
  for (const { kind, culprit, summary } of report.findings) {
    const isExcused = kind === 'descheduled' && !culprit && wasShortOfCpu(run);
    if (!isExcused && !expectedKinds.includes(kind)) yield wrong(`a false finding, ${kind}: ${summary}`);
  }
}

/** The least and the most that the stall can have lasted, by the wall clock and in its own time. */
function boundsOf({ plan, marks, othersMs, endedAt }) {
  const { before, begun, blocked, after = blocked, killed } = marks;
  // Where the main thread ends the process, a Worker's block has no last mark.
  const last = plan.goesOn ? (killed ?? { ...blocked, wall: endedAt }) : after;
  const lastedMs = last.wall - before.wall;
  // Own time is running or asleep. Even a computation sleeps, when it waits for V8's collector threads.
  const unqueuedMs = (from, to) => to.wall - from.wall - (to.queued - from.queued);
  const mostOwnMs = unqueuedMs(before, last);
  const leastOwnMs = plan.what === 'wait' ? Math.min(plan.blockMs, unqueuedMs(begun, blocked)) : blocked.cpu - begun.cpu;
  // A span can also lose the CPU before its first mark and after its last, to a quota for a period each.
  const unseenMs = othersMs + (plan.setting === 'quota' ? 200 : 0);
  return {
    wall: [(blocked.wall - begun.wall) * 0.99 - 0.5, lastedMs * 1.02 + SLACK_MS + unseenMs],
    own: [leastOwnMs - SLACK_MS / 2, mostOwnMs * 1.02 + SLACK_MS],
  };
}

function* checkLength(run, stall) {
  const { wall, own } = boundsOf(run);
  for (const [what, ms, [least, most]] of [['length', stall.duration_ms, wall], ['own time', ownMs(stall), own]]) {
    if (!(ms >= least && ms <= most)) {
      yield wrong(`the stall's ${what} is ${ms.toFixed(0)} ms, and should be ${least.toFixed(0)} to ${most.toFixed(0)}`);
    }
  }
}

function* checkPhase({ plan }, report, stall) {
  const { unmeasured } = report.processes[0];
  const isUnmeasured = unmeasured.includes('phases') || (plan.phase === 'pending' && unmeasured.includes('pending'));
  if (!plan.phase || stall.phase === plan.phase) return;
  yield (isUnmeasured ? unknown : wrong)(`the phase is ${stall.phase}, not ${plan.phase}`);
}

function* checkCounted(run, report, stall) {
  const kinds = ['blocking', 'starvation'];
  yield* checkFindings(run, report, kinds);
  const findings = report.findings.filter(({ kind }) => kinds.includes(kind));
  if (report.verdict === 'healthy') yield wrong('the verdict is healthy');
  else if (findings.length === 0 && report.verdict !== 'incomplete') yield wrong('no finding says that code blocked the loop');
  else if (!findings.some(({ culprit }) => culprit)) yield unknown('no finding names a culprit');
  if (findings.length > 1) yield wrong(`one block makes ${findings.length} findings: ${findings.map(({ summary }) => summary).join('; ')}`);
  if (!stall.counted) yield wrong('the stall is not counted');
}

function* checkShown(run, report, stall) {
  yield* checkFindings(run, report, stall.phase === 'shutdown' && stall.duration_ms >= 1000 ? ['slow-exit'] : []);
  if (stall.counted) yield wrong('the stall is counted');
}

function* checkBlock(run, report, checkWeight) {
  const role = run.plan.worker ? 'worker' : 'main';
  const stalls = stallsOf(report).filter((stall) => stall.role === role && stall.phase !== 'startup');
  const [stall] = stalls.sort((a, b) => Boolean(b.culprit) - Boolean(a.culprit) || ownMs(b) - ownMs(a));
  if (!stall) return yield (report.verdict === 'incomplete' ? unknown : wrong)(`no stall is listed, and the verdict is ${report.verdict}`);
  yield* checkWeight(run, report, stall);
  yield* checkLength(run, stall);
  yield* checkPhase(run, report, stall);
  if (!stall.culprit) yield unknown('the stall has no culprit');
}

function* checkNoBlock(run, report) {
  yield* checkFindings(run, report, []);
  if (report.verdict === 'incomplete') yield unknown(`the verdict is incomplete; unmeasured: ${report.processes[0]?.unmeasured}`);
  else if (report.verdict !== 'healthy' && !wasShortOfCpu(run)) yield wrong(`the verdict is ${report.verdict}`);
}

function* checkReport(run, report, isCounted) {
  if (report.error) return yield wrong(`there is no report: ${report.error}`);
  yield* checkBlame(run, report);
  yield* checkOffCpu(run, report);
  yield* run.plan.blocks ? checkBlock(run, report, isCounted ? checkCounted : checkShown) : checkNoBlock(run, report);
}

/** A run's outcome, which is `right`, `unknown` or `wrong`, and the reasons for it. */
function judge(run) {
  const { plan, report, reportWithWorkers } = run;
  const faults = [...checkEnding(run)];
  if (faults.length === 0) {
    faults.push(...checkReport(run, report, plan.phase !== 'shutdown' && plan.worker !== 'job'));
    for (const fault of reportWithWorkers ? checkReport(run, reportWithWorkers, true) : []) {
      if (!faults.some(({ why }) => why === fault.why)) faults.push({ ...fault, why: `with --workers, ${fault.why}` });
    }
  }
  const outcome = ['wrong', 'unknown'].find((worst) => faults.some((fault) => fault.outcome === worst)) ?? 'right';
  return { outcome, reasons: [...new Set(faults.filter((fault) => fault.outcome === outcome).map(({ why }) => why))] };
}

module.exports = { judge };

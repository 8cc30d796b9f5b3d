#include "analyze/stalls.h"

#include "analyze/busy_time.h"
#include "analyze/causes.h"
#include "analyze/episodes.h"
#include "analyze/evidence.h"
#include "analyze/loops.h"
#include "analyze/span_parts.h"
#include "analyze/timeline.h"
#include "analyze/tooling_parts.h"

enum { UNJUDGED_MAX = 4096 };

static void list_stall(struct loop_slice *part, struct stall *stall, double share) {
  part->stall_count++;
  loop_slice_list_stall(part, stall);
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    if (stall->counts)
      requests_add(loop_slice_profile_of(part, entry->stack), entry->request, entry->time * share,
                   0);
  }
}

// A stall always speaks for itself. Of many shorter spans the watchdog may have picked only a few,
// whatever they ran, and the others count as the latest of those.
static struct stall *representative(struct stall *span) {
  struct stall **picked = &span->loop->tracker->picked;
  if (span_is_stall(span) || span->cause == CAUSE_DESCHEDULED || span->duration > PROFILED_AGE_NS)
    return span;
  struct samples samples = evidence_samples(span->loop->process, span->loop->tid, span->start,
                                            span->start + (uint64_t)span->duration);
  if (samples.first == samples.end)
    return *picked && time_between((*picked)->start, span->start) < PICKED_LIFE_NS ? *picked : span;
  if (samples.first->is_picked) {
    stall_unref(*picked);
    *picked = stall_ref(span);
  }
  return span;
}

// `share` is how much of the span lies in the window. Start-up and idle stops have no `phases`.
static void account(struct stall *stall, double share, const uint64_t *phases) {
  struct loop_slice *part = part_of(stall->loop);
  const struct analyzer_options *options = options_of(stall->loop->process);
  bool is_startup = stall->phase == STALL_PHASE_STARTUP;
  stall->in_window = stall->duration * share;
  if (stall->counts && options->is_allowed && options->is_allowed(stall, options->context)) {
    stall->counts = false;
    part->set_aside += stall->in_window + stall->excused * share;
  } else if (stall->counts) {
    activity_add_span(&part->activity, phases ? phases : (uint64_t[PHASE_COUNT]){0},
                      stall->in_window);
    part->activity.startup += is_startup ? stall->in_window : 0;
    part->excused += stall->excused * share;
    part->set_aside += phases || is_startup ? stall->excused * share : 0;
  }
  if (loop_serves_program(stall->loop)) {
    if (span_is_stall(stall))
      list_stall(part, stall, share);
    stall->counts &= loop_is_judged(stall->loop);
    if ((stall->counts || stall->phase >= PHASE_COUNT) && stall->in_window > 0)
      stall_keep_longer(&part->longest_in_phase[stall->phase], stall);
    if (stall->counts)
      groups_add_stall(stall->loop->process->tracker->slice->groups, representative(stall), 1,
                       stall->in_window);
  }
  timeline_add_judged(stall);
  stall_unref(stall);
}

// The shim counts them at its own threshold. At any other, the bucket that holds it counts whole.
struct stall_totals stalls_in_summary(const struct loop *loop,
                                      const struct loop_summary_event *summary) {
  const struct folded_stalls_event *counted = &loop->tracker->folded;
  double threshold = loop->process->stall_threshold;
  struct stall_totals totals = {0};
  struct bucket_reader spans = bucket_reader_start(summary->spans);
  if ((double)spans.max < threshold)
    return totals;
  if (counted->end == summary->end && (double)counted->stall == threshold)
    return (struct stall_totals){(double)counted->count, (double)counted->time};
  while (bucket_reader_next(&spans)) {
    double count = spans.index >= bucket_of((uint64_t)threshold) ? (double)spans.count : 0;
    totals.count += count;
    totals.time += count * (double)MIN(bucket_middle(spans.index), spans.max);
  }
  return totals;
}

void stalls_add_folded(struct loop *loop, struct stall_totals totals, uint64_t since,
                       double longest, enum phase phase) {
  if (totals.count <= 0 || !loop_is_judged(loop))
    return;
  struct loop_slice *part = part_of(loop);
  part->stall_count += totals.count;
  part->folded.count += totals.count;
  part->folded.time += totals.time;
  struct stall *stall = stall_new(loop, since, MAX(longest, loop->process->stall_threshold), phase);
  stall->is_folded = true;
  groups_add_stall(loop->process->tracker->slice->groups, stall, totals.count, totals.time);
  stall_unref(stall);
}

// A stop is known only to lie somewhere in a sleep of the watchdog's. A span that can hold it does.
static bool holds_pause(uint64_t start, uint64_t end, const struct pause_event *pause) {
  return time_between(MAX(start, pause->earliest), MIN(end, pause->latest)) >=
         0.9 * (double)pause->duration;
}

static double time_stopped(struct loop *loop, uint64_t start, uint64_t end) {
  double stopped = 0;
  FOR_EACH_VALUE (const struct pause_event, pause, loop->process->tracker->pauses) {
    if (holds_pause(start, end, pause)) {
      stopped += (double)pause->duration;
      loop->tracker->paused_until = MAX(loop->tracker->paused_until, pause->latest);
    }
  }
  return stopped;
}

// A loop that was stopped while it waited was as deaf as a busy one, with no span to show for it.
static void judge_idle_pauses(struct loop *loop, uint64_t until) {
  FOR_EACH_VALUE (const struct pause_event, pause, loop->process->tracker->pauses) {
    if (pause->latest > until || pause->latest <= loop->tracker->paused_until)
      continue;
    loop->tracker->paused_until = pause->latest;
    uint64_t start = pause->latest - MIN(pause->duration, pause->latest);
    double inside = window_overlap(loop->process, start, pause->latest);
    if (!loop_is_judged(loop) || inside <= 0 || start < MAX(loop->start, loop->ready) ||
        (loop->end && loop->end < pause->latest) || loop->stage == STAGE_STARTING)
      continue;
    struct stall *stall = stall_new(loop, start, (double)(pause->latest - start), PHASE_POLL);
    causes_explain(stall, (struct span_facts){.stopped = stall->duration});
    account(stall, inside / time_between(start, pause->latest), NULL);
  }
}

static struct stall *explain_part(struct loop *loop, const struct span_part *part, double stopped) {
  const struct span_event *span = &part->span;
  unsigned phase = span_main_phase(span->phases);
  if (phase == PHASE_PENDING && process_lacks(loop->process, FIGURE_PENDING))
    phase = PHASE_POLL;
  struct stall *stall = stall_new(loop, span->start, span_duration(span),
                                  part->kind == PART_SHUTDOWN ? STALL_PHASE_SHUTDOWN : phase);
  stall->finished = span->finished;
  stall->job_share = part->job_share;
  stall->counts = part->kind == PART_BUSY;
  causes_explain(stall, (struct span_facts){span->cpu_clock, (double)span->gc, stopped});
  if (part->kind == PART_SHUTDOWN && merely_exits(&stall->blame))
    stall->blame.culprit = NULL;
  return stall;
}

static void judge_part(struct loop *loop, const struct span_part *part) {
  const struct span_event *span = &part->span;
  double length = span_duration(span);
  if (part->kind == PART_BUSY)
    timeline_add_span(loop, MOMENT_SPAN, span->start, span->phases);
  if (part->kind == PART_DEAD)
    return;
  double stopped = time_stopped(loop, span->start, span_end(span));
  double inside = MIN(length, window_overlap(loop->process, span->start, span_end(span) + 1));
  if (inside <= 0 || (span->loading && loop->stage > STAGE_LOADING))
    return;
  if (part->kind == PART_WAITING) {
    episodes_add_time(loop, span->start, 0, inside, 0);
    part_of(loop)->activity.waited += inside;
    return;
  }
  if (part->kind == PART_BUSY) {
    episodes_add_time(loop, span->start, inside, 0, inside);
    busy_time_add_span(loop, span->start, span_end(span));
  }
  account(explain_part(loop, part, stopped), inside / length, span->phases);
}

static void judge_span(struct loop *loop, const struct span_event *span) {
  judge_idle_pauses(loop, span->start);
  busy_time_take_samples(loop, span->start);
  g_autoptr(GArray) parts = tooling_divide(loop, span_parts(loop, span));
  FOR_EACH_VALUE (const struct span_part, part, parts) {
    judge_part(loop, part);
    busy_time_drop_samples(loop, span_end(&part->span));
  }
}

static bool is_still_open(const struct loop *loop, const struct span_event *span) {
  return span->serial && span_end(span) + (uint64_t)MS >= loop->process->end &&
         (span->state != SPAN_ALIVE || !(loop->end && loop->end >= span->start));
}

static struct stall *stall_in_progress(struct loop *loop) {
  if (is_still_open(loop, &loop->tracker->open_span)) {
    g_autoptr(GArray) parts = span_parts(loop, &loop->tracker->open_span);
    const struct span_part *last =
        parts->len ? &g_array_index(parts, struct span_part, parts->len - 1) : NULL;
    return last && (last->kind == PART_BUSY || last->kind == PART_SHUTDOWN)
               ? explain_part(loop, last, 0)
               : NULL;
  }
  if (loop->stage != STAGE_STARTING && loop->stage != STAGE_ENTERED)
    return NULL;
  struct stall *stall = stall_new(loop, loop->start, time_between(loop->start, loop->process->end),
                                  STALL_PHASE_STARTUP);
  stall->finished = false;
  causes_explain(stall, (struct span_facts){0});
  return stall;
}

static void peek_span(struct loop_slice *into, const struct span_event *span) {
  if (span->loading)
    return;
  g_autoptr(GArray) parts = span_parts(into->loop, span);
  FOR_EACH_VALUE (const struct span_part, part, parts) {
    if (part->kind == PART_BUSY)
      activity_add_span(&into->activity, part->span.phases, span_duration(&part->span));
    into->activity.waited += part->kind == PART_WAITING ? span_duration(&part->span) : 0;
  }
}

void stalls_peek(struct loop_slice *part) {
  struct loop *loop = part->loop;
  const struct span_event *open = &loop->tracker->open_span;
  FOR_EACH_VALUE (const struct span_event, span, loop->tracker->spans) {
    peek_span(part, span);
  }
  if (open->serial && !loop->process->tracker->is_finished)
    peek_span(part, open);
  // A Worker that was terminated as it started has ended with no more said.
  if (loop->process->ending == ENDING_NONE && !(loop->end && loop->stage != STAGE_READY))
    part->open_stall = stall_in_progress(loop);
  if (part->open_stall && !span_is_stall(part->open_stall))
    g_clear_pointer(&part->open_stall, stall_unref);
}

static void judge_startup(struct loop *loop, uint64_t end, bool is_finished) {
  loop->tracker->startup_is_judged = true;
  busy_time_drop_samples(loop, end);
  uint64_t start = loop->tracker->inherited_start ? loop->tracker->inherited_start : loop->start;
  double stopped = time_stopped(loop, start, end);
  double inside = window_overlap(loop->process, start, end);
  double length = MIN(time_between(start, end), LONGEST_DURATION);
  loop->startup += length;
  if (!loop_serves_program(loop) || !start || inside <= 0)
    return;
  struct stall *stall = stall_new(loop, start, length, STALL_PHASE_STARTUP);
  stall->finished = is_finished;
  // A process that is caught within its ordinary boot has not hung.
  stall->counts = options_of(loop->process)->count_startup ||
                  (!is_finished && length >= loop->process->stall_threshold);
  stall->counts &= !tooling_takes_startup(loop, inside);
  causes_explain(stall, (struct span_facts){.stopped = stopped});
  account(stall, MIN(1, inside / length), NULL);
}

static void judge_spans(struct loop *loop, uint64_t until, bool is_last) {
  GArray *spans = loop->tracker->spans;
  guint count = 0;
  for (; count < spans->len; count++) {
    const struct span_event *span = &g_array_index(spans, struct span_event, count);
    // It may yet turn out to have been part of start-up.
    bool may_be_startup = loop->stage == STAGE_LOADING && !loop_counts_loading(loop);
    if (!is_last && spans->len - count < UNJUDGED_MAX && (span_end(span) > until || may_be_startup))
      break;
    judge_span(loop, span);
  }
  if (count)
    g_array_remove_range(spans, 0, count);
}

// The oldest instant at which something of this loop's is still to be judged.
static uint64_t unjudged_since(const struct loop *loop, uint64_t until) {
  const struct loop_tracker *tracker = loop->tracker;
  if (!tracker->startup_is_judged && !loop_counts_loading(loop))
    return 0;
  if (tracker->spans->len)
    until = MIN(until, g_array_index(tracker->spans, struct span_event, 0).start);
  return tracker->open_span.serial ? MIN(until, tracker->open_span.start) : until;
}

static void judge_loop(struct loop *loop, uint64_t until) {
  struct loop_tracker *tracker = loop->tracker;
  // A span that is still open is written anew in each period. This one was abandoned.
  if (tracker->open_span.serial && span_end(&tracker->open_span) + (uint64_t)MS < until)
    tracker->open_span.serial = 0;
  if (!loop_role_is_settled(loop) && tracker->spans->len < UNJUDGED_MAX)
    return;
  if (!tracker->startup_is_judged && loop->stage == STAGE_READY) {
    if (loop->ready > until)
      return;
    judge_startup(loop, loop->ready, true);
  }
  judge_spans(loop, until, false);
  judge_idle_pauses(loop, unjudged_since(loop, until));
  busy_time_take_samples(loop, MIN(unjudged_since(loop, until), loop->end ? loop->end : until));
}

static void forget_judged(struct process *process, uint64_t until) {
  GPtrArray *live = process->tracker->live_loops;
  uint64_t oldest = until - MIN(until, (uint64_t)SECOND);
  uint64_t recent = oldest;
  FOR_EACH (const struct loop, loop, live) {
    uint64_t needed = MIN(recent, unjudged_since(loop, until));
    evidence_keep(process, loop->tid, needed);
    oldest = MIN(oldest, needed);
  }
  FOR_EACH (const struct loop, loop, live) {
    evidence_forget(process, loop->tid);
  }
  cpu_use_forget(process, oldest);
  GArray *pauses = process->tracker->pauses;
  while (pauses->len && g_array_index(pauses, struct pause_event, 0).latest < oldest)
    g_array_remove_index(pauses, 0);
  for (guint i = live->len; i-- > 0;) {
    struct loop *loop = live->pdata[i];
    loop->tracker->is_live = !loop->end || loop->end > until || unjudged_since(loop, until) < until;
    if (!loop->tracker->is_live)
      g_ptr_array_remove_index(live, i);
  }
}

void stalls_judge_until(struct process *process, uint64_t instant) {
  loops_settle_roles(process);
  FOR_EACH (struct loop, loop, process->tracker->live_loops) {
    judge_loop(loop, instant);
  }
  forget_judged(process, instant);
}

static void judge_open_span(struct loop *loop) {
  struct span_event *span = &loop->tracker->open_span;
  if (!is_still_open(loop, span))
    return;
  bool left_by_itself =
      loop->process->ending == ENDING_EXIT || loop->process->ending == ENDING_EXEC;
  // Time after uv_run returns counts only if the loop was to run again.
  if (left_by_itself && span->phases[PHASE_OUTSIDE])
    return;
  span->finished = loop->process->ending == ENDING_EXEC;
  judge_span(loop, span);
}

void stalls_judge_rest(struct process *process) {
  loops_settle_roles(process);
  FOR_EACH (struct loop, loop, process->tracker->live_loops) {
    if (!loop->tracker->startup_is_judged && loop->stage == STAGE_READY)
      judge_startup(loop, loop->ready, true);
    else if (!loop->tracker->startup_is_judged && loop->stage != STAGE_LOADING)
      judge_startup(loop, process->end,
                    process->ending == ENDING_EXEC || process->ending == ENDING_DETACH);
    judge_spans(loop, UINT64_MAX, true);
    judge_open_span(loop);
    judge_idle_pauses(loop, UINT64_MAX);
    busy_time_take_samples(loop, loop->end ? loop->end : UINT64_MAX);
  }
}

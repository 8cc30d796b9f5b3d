#include "analyze/loops.h"

#include "analyze/episodes.h"
#include "summary/measures.h"
#include "analyze/stalls.h"

// A loop that the main thread finishes this quickly, with no stall and before a longer one
// starts, is set-up.
#define SETUP_LOOP_MAX SECOND

// Loops past these limits are taken together as one.
enum { LOOPS_MAX = 50000, LIVE_LOOPS_MAX = 4096, OVERFLOW_ID = 0 };

static struct loop *loop_of(struct process *process, uint32_t id) {
  struct loop *loop = process_loop(process, id);
  if (loop)
    return loop;
  loop = g_new(struct loop, 1);
  // Until its own event says more, which in a late LTTng session can take a while.
  *loop = (struct loop){.process = process,
                        .id = id,
                        .role = ROLE_WORKER,
                        .stage = STAGE_READY,
                        .stalls = g_ptr_array_new_with_free_func((GDestroyNotify)stall_unref),
                        .profile = table_of_doubles(),
                        .tracker = g_new0(struct loop_tracker, 1)};
  loop->tracker->spans = g_array_new(false, false, sizeof(struct span_event));
  g_hash_table_insert(process->tracker->loops, GUINT_TO_POINTER(id), loop);
  g_ptr_array_add(process->loops, loop);
  return loop;
}

// Only loops with something going on are visited at each heartbeat, in the order they were made.
static struct loop *live_loop(struct process *process, uint32_t id) {
  GPtrArray *live = process->tracker->live_loops;
  if ((process->loops->len >= LOOPS_MAX || live->len >= LIVE_LOOPS_MAX) &&
      !process_loop(process, id)) {
    static const struct gap_event gap = {
        "threads", "it had too many loops to tell apart; record a shorter time"};
    process_add_gap(process, &gap);
    id = OVERFLOW_ID;
  }
  struct loop *loop = loop_of(process, id);
  guint at = live->len;
  while (!loop->tracker->is_live && at > 0 && ((struct loop *)live->pdata[at - 1])->id > id)
    at--;
  if (!loop->tracker->is_live)
    g_ptr_array_insert(live, (int)at, loop);
  loop->tracker->is_live = true;
  return loop;
}

void loop_free(struct loop *loop) {
  for (int i = 0; i < STALL_PHASE_COUNT; i++)
    stall_unref(loop->longest_in_phase[i]);
  episodes_clear(loop);
  activity_clear(&loop->activity);
  activity_clear(&loop->tracker->loading);
  g_array_unref(loop->tracker->spans);
  g_hash_table_unref(loop->profile);
  g_ptr_array_unref(loop->stalls);
  g_free(loop->tracker);
  g_free(loop);
}

static void take_identity(struct loop *loop, const struct loop_event *event) {
  loop->tid = event->tid;
  loop->role = event->role < ROLE_COUNT ? event->role : ROLE_INTERNAL;
  loop->stage = MIN(event->stage, STAGE_READY);
  loop->start = event->start;
  loop->ready = event->ready;
  loop->end = event->end;
}

static void add_counts(struct activity *activity, const struct loop_summary_event *summary) {
  activity->turns += summary->turns;
  activity->timeout_finite += summary->timeout_finite;
  activity->timeout_infinite += summary->timeout_infinite;
  activity->woken_by_event += summary->woken_by_event;
  activity->woken_by_signal += summary->woken_by_signal;
  distribution_add_encoded(&activity->timeouts, summary->timeouts, 1, 0);
  distribution_add_encoded(&activity->timer_lateness, summary->timer_lateness, 1, 0);
}

static void take_summary(struct loop *loop, const struct loop_summary_event *summary) {
  struct loop_tracker *tracker = loop->tracker;
  if (summary->waiting || summary->loading == tracker->was_loading || !summary->loading) {
    tracker->summarized_until = summary->end;
    tracker->was_loading = summary->loading;
    loop->is_waiting = summary->waiting;
  }
  if (window_holds(loop->process, summary->begin, summary->end))
    add_counts(&loop->activity, summary);
  double length = time_between(summary->begin, summary->end);
  double share = length ? window_overlap(loop->process, summary->begin, summary->end) / length : 1;
  if (share <= 0)
    return;
  struct activity *activity = summary->loading ? &tracker->loading : &loop->activity;
  double busy = 0;
  for (int i = 0; i < PHASE_COUNT; i++) {
    activity->phases[i] += share * (double)summary->phases[i];
    busy += (double)summary->phases[i];
  }
  activity->waited += share * (double)summary->waited;
  activity->probed += share * (double)summary->probed;
  distribution_add_encoded(&activity->spans, summary->spans, share, busy);
  episodes_add_time(loop, summary->begin, share * (busy + (double)summary->probed),
                    share * (double)summary->waited, 0);
}

static void take_span(struct loop *loop, const struct span_event *span) {
  struct loop_tracker *tracker = loop->tracker;
  if (span->finished) {
    g_array_append_val(tracker->spans, *span);
    tracker->last_finished_serial = span->serial;
    if (tracker->open_span.serial == span->serial)
      tracker->open_span.serial = 0;
  } else if (span->serial != tracker->last_finished_serial) {
    tracker->open_span = *span;
  }
}

void loops_take(struct process *process, const struct event *event) {
  if (event->id == EVENT_loop)
    take_identity(live_loop(process, event->as.loop.loop), &event->as.loop);
  else if (event->id == EVENT_loop_summary)
    take_summary(live_loop(process, event->as.loop_summary.loop), &event->as.loop_summary);
  else if (event->id == EVENT_span)
    take_span(live_loop(process, event->as.span.loop), &event->as.span);
  else
    episodes_add_spin(live_loop(process, event->as.spin.loop), &event->as.spin);
}

static void finish_activity(struct loop *loop) {
  struct loop_tracker *tracker = loop->tracker;
  // If the entry module was never seen, what looked like loading was the program running.
  bool loading_counts = loop->stage == STAGE_LOADING;
  if (loading_counts)
    activity_merge(&loop->activity, &tracker->loading);
  if (loop->is_waiting && (loading_counts || !tracker->was_loading))
    loop->activity.waited +=
        window_overlap(loop->process, tracker->summarized_until, loop->process->end);
}

// The main thread of a program whose loops all run elsewhere never has one.
static void drop_unused_main(struct process *process) {
  bool others_ran = false;
  FOR_EACH (const struct loop, loop, process->loops) {
    others_ran |= loop->role == ROLE_WORKER && !process->is_node;
  }
  FOR_EACH (struct loop, loop, process->loops) {
    if (others_ran && loop->role == ROLE_MAIN && loop->activity.turns == 0)
      loop->role = ROLE_INTERNAL;
  }
}

static int compare_loops(const void *a, const void *b) {
  const struct loop *first = *(struct loop *const *)a;
  const struct loop *second = *(struct loop *const *)b;
  if (first->role != second->role)
    return first->role < second->role ? -1 : 1;
  return (first->id > second->id) - (first->id < second->id);
}

static bool has_stalled(const struct loop *loop) {
  FOR_EACH_VALUE (const struct span_event, span, loop->tracker->spans) {
    if ((double)span_length(span->phases) >= loop->process->stall_threshold)
      return true;
  }
  return false;
}

void loops_settle_roles(struct process *process) {
  struct loop *earlier = NULL;
  FOR_EACH (struct loop, loop, process->tracker->live_loops) {
    if (loop->role != ROLE_MAIN)
      continue;
    double age = time_between(loop->ready, loop->end ? loop->end : process->end);
    if (earlier && earlier->end && earlier->end <= loop->start &&
        !earlier->tracker->startup_is_judged && !has_stalled(earlier) &&
        time_between(earlier->ready, earlier->end) < MIN(age, SETUP_LOOP_MAX)) {
      earlier->role = ROLE_NESTED;
      loop->tracker->inherited_start =
          earlier->tracker->inherited_start ? earlier->tracker->inherited_start : earlier->start;
    }
    earlier = loop;
  }
}

bool loop_role_is_settled(const struct loop *loop) {
  // Node's loops are told apart by the shim.
  if (loop->role != ROLE_MAIN || loop->process->is_node)
    return true;
  if (loop->stage != STAGE_READY)
    return false;
  return time_between(loop->end ? loop->end : loop->ready, loop->process->end) >
         (loop->end ? 60 * SECOND : 2 * SETUP_LOOP_MAX);
}

void loops_finish(struct process *process) {
  drop_unused_main(process);
  stalls_judge_rest(process);
  FOR_EACH (struct loop, loop, process->loops) {
    finish_activity(loop);
    episodes_finish(loop);
  }
  g_ptr_array_sort(process->loops, compare_loops);
}

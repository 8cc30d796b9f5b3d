#include "analyze/loops.h"

#include "analyze/busy_time.h"
#include "analyze/episodes.h"
#include "analyze/history.h"
#include "analyze/stalls.h"

// A loop that the main thread finishes this quickly, with no stall and before a longer one
// starts, is set-up.
#define SETUP_LOOP_MAX SECOND
#define LOADING_PATIENCE (60 * SECOND)

// Loops past these limits are taken together as one.
enum { LOOPS_MAX = 50000, LIVE_LOOPS_MAX = 4096, OVERFLOW_ID = 0 };

struct loop *process_loop(const struct process *process, uint32_t id) {
  return g_hash_table_lookup(process->tracker->loops, GUINT_TO_POINTER(id));
}

static struct loop *loop_of(struct process *process, uint32_t id) {
  struct loop *loop = process_loop(process, id);
  if (loop)
    return loop;
  loop = g_rc_box_new(struct loop);
  // Until its own event says more, which in a late LTTng session can take a while.
  *loop = (struct loop){.process = process,
                        .id = id,
                        .role = ROLE_WORKER,
                        .stage = STAGE_READY,
                        .tracker = g_new0(struct loop_tracker, 1)};
  loop->tracker->spans = g_array_new(false, false, sizeof(struct span_event));
  g_hash_table_insert(process->tracker->loops, GUINT_TO_POINTER(id), loop);
  g_ptr_array_add(process->loops, loop);
  return loop;
}

// Only loops with something going on are visited at each heartbeat, in the order they were made.
struct loop *loops_find(struct process *process, uint32_t id) {
  GPtrArray *live = process->tracker->live_loops;
  if ((process->loops->len >= LOOPS_MAX || live->len >= LIVE_LOOPS_MAX) &&
      !process_loop(process, id)) {
    process_add_gap(process, GAP_THREADS,
                    "it had too many loops to tell apart; record a shorter time");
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

void loop_release(struct loop *loop) {
  episodes_clear(loop);
  stall_unref(loop->tracker->picked);
  activity_clear(&loop->tracker->loading);
  g_array_unref(loop->tracker->spans);
  g_clear_pointer(&loop->tracker, g_free);
  g_rc_box_release(loop);
}

static void take_identity(struct loop *loop, const struct loop_event *event) {
  // Start-up can go on, in an import() that it began.
  if (loop->tracker->startup_is_judged &&
      (event->stage < STAGE_READY || event->ready > loop->ready)) {
    loop->tracker->startup_is_judged = false;
    loop->tracker->inherited_start = loop->ready;
  }
  loop->tid = event->tid;
  loop->role = event->role < ROLE_COUNT ? event->role : ROLE_INTERNAL;
  loop->stage = MIN(event->stage, STAGE_READY);
  loop->start = event->start;
  loop->ready = event->ready;
  loop->end = event->end;
  loop->is_listening = event->is_listening;
  loop->process->runs_tests |= event->runs_tests;
  loop->is_set_aside = event->is_job_worker && !options_of(loop->process)->count_workers;
}

void loop_note_summary(struct loop *loop, const struct loop_summary_event *summary) {
  struct loop_tracker *tracker = loop->tracker;
  tracker->has_turned |= summary->turns > 0;
  if (summary->waiting || summary->loading == tracker->was_loading || !summary->loading) {
    tracker->summarized_until = summary->end;
    tracker->was_loading = summary->loading;
    loop->is_waiting = summary->waiting;
  }
}

static void take_summary(struct loop *loop, const struct loop_summary_event *summary) {
  loop_note_summary(loop, summary);
  if (window_holds(loop->process, summary->begin, summary->end))
    activity_add_counts(&part_of(loop)->activity, summary);
  double length = time_between(summary->begin, summary->end);
  double share = length ? window_overlap(loop->process, summary->begin, summary->end) / length : 1;
  if (share <= 0)
    return;
  struct activity *activity = summary->loading ? &loop->tracker->loading : &part_of(loop)->activity;
  double busy = activity_add_times(activity, summary, share);
  episodes_add_time(loop, summary->begin, busy, share * (double)summary->waited, 0);
  // History has sums for this, and totals have no samples.
  if (!summary->loading && loop->tracker->folded.end != summary->end)
    busy_time_add_short(loop, busy);
  struct stall_totals folded = stalls_in_summary(loop, summary);
  if (folded.count > 0 && share == 1 && !history_has_stall_sums(loop->process))
    stalls_add_folded(loop, folded, summary->begin, (double)bucket_reader_start(summary->spans).max,
                      span_main_phase(summary->phases));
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

static void take_heap(struct process *process, const struct heap_event *heap) {
  FOR_EACH (struct loop, loop, process->tracker->live_loops) {
    if (loop->tid == heap->tid && loop_serves_program(loop) &&
        window_holds(process, heap->time, heap->time)) {
      heap_course_add(&part_of(loop)->heap, heap);
      loop->heap = *heap;
    }
  }
}

void loops_take(struct process *process, const struct event *event) {
  if (event->id == EVENT_loop)
    take_identity(loops_find(process, event->as.loop.loop), &event->as.loop);
  else if (event->id == EVENT_loop_summary)
    take_summary(loops_find(process, event->as.loop_summary.loop), &event->as.loop_summary);
  else if (event->id == EVENT_span)
    take_span(loops_find(process, event->as.span.loop), &event->as.span);
  else if (event->id == EVENT_heap)
    take_heap(process, &event->as.heap);
  else if (event->id == EVENT_folded_stalls)
    loops_find(process, event->as.folded_stalls.loop)->tracker->folded = event->as.folded_stalls;
  else
    episodes_add_spin(loops_find(process, event->as.spin.loop), &event->as.spin);
}

// If the entry module was never seen, what looked like loading was the program running.
bool loop_counts_loading(const struct loop *loop) {
  const struct process *process = loop->process;
  return loop->stage == STAGE_LOADING &&
         (process->tracker->is_finished ||
          time_between(loop->start, process->end) >= LOADING_PATIENCE);
}

static void count_wait(struct loop *loop) {
  struct loop_tracker *tracker = loop->tracker;
  // A report can wait to see whether loading ends after all.
  bool loading_counts = loop_counts_loading(loop) && (options_of(loop->process)->follow_for ||
                                                      loop->process->tracker->is_finished);
  if (loading_counts) {
    part_of(loop)->busy.drawn_from += activity_time(&tracker->loading) - tracker->loading.waited;
    activity_merge(&part_of(loop)->activity, &tracker->loading, 1);
    activity_clear(&tracker->loading);
  }
  double unreported =
      loop->is_waiting && (loading_counts || !tracker->was_loading)
          ? window_overlap(loop->process, tracker->summarized_until, loop->process->end)
          : 0;
  if (unreported == tracker->waited_ahead)
    return;
  double *waited = &part_of(loop)->activity.waited;
  double reported = *waited;
  add_signed(waited, unreported - tracker->waited_ahead, 1);
  tracker->waited_ahead += *waited - reported;
}

void loops_count_waits(struct process *process) {
  FOR_EACH (struct loop, loop, process->loops) {
    count_wait(loop);
    if (options_of(process)->follow_for)
      episodes_end_past(loop);
  }
}

void loops_make_unknown(struct process *process) {
  FOR_EACH (struct loop, loop, process->loops) {
    episodes_clear(loop);
    part_of(loop)->stall_count = NAN;
    part_of(loop)->activity = (struct activity){
        NAN, NAN, NAN, NAN, NAN, NAN, .timeouts.count = NAN, .timer_lateness.count = NAN};
  }
}

static bool thread_has_other_loop(const struct loop *loop) {
  FOR_EACH (const struct loop, other, loop->process->loops) {
    if (other != loop && other->tid == loop->tid)
      return true;
  }
  return false;
}

void loops_forget_ended(struct process *process) {
  for (guint i = process->loops->len; i-- > 0;) {
    const struct loop *loop = process->loops->pdata[i];
    double rest = time_between(MAX(loop->end, loop->tracker->summarized_until), process->end);
    if (!loop->end || loop->tracker->is_live ||
        rest <= (loop_serves_program(loop) ? options_of(process)->follow_for : SECOND))
      continue;
    if (!thread_has_other_loop(loop))
      g_hash_table_remove(process->tracker->threads, GUINT_TO_POINTER(loop->tid));
    g_hash_table_remove(process->tracker->loops, GUINT_TO_POINTER(loop->id));
    g_ptr_array_remove_index(process->loops, i);
  }
}

// The main thread of a program whose loops all run elsewhere never has one.
static void drop_unused_main(struct process *process) {
  bool others_ran = false;
  FOR_EACH (const struct loop, loop, process->loops) {
    others_ran |= loop->role == ROLE_WORKER && !process->is_node;
  }
  FOR_EACH (struct loop, loop, process->loops) {
    if (others_ran && loop->role == ROLE_MAIN && !loop->tracker->has_turned)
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
    episodes_finish(loop);
  }
  g_ptr_array_sort(process->loops, compare_loops);
}

#include "helper/tail.h"

#include "core/options.h"
#include "helper/report.h"
#include "helper/stack_table.h"
#include "helper/trace.h"
#include "measure/pool.h"

// A span this much short of a stall may be one by the next look.
#define STALL_MARGIN MILLISECONDS(15)
#define WAIT_STEP MILLISECONDS(20)
#define LONGEST_WATCHED_WAIT MILLISECONDS(500)

static struct {
  uint64_t longest_span;
  bool has_gap;
  uint64_t longest_wait;
  uint64_t marked_job; // the last that had been submitted at `marked_at`
  uint64_t marked_at;
} tail;

void tail_start(void) {
  memset(&tail, 0, sizeof tail);
}

// A gate may have a lower limit than the recording's, so the longest span so far matters too.
static bool matters(uint64_t length) {
  bool is_longest = length > tail.longest_span;
  tail.longest_span = is_longest ? length : tail.longest_span;
  return length && (is_longest || length + STALL_MARGIN >= options.stall);
}

static bool has_news(const struct thread *thread, const struct period *period, uint32_t ended_in) {
  bool is_found = false;
  FOR_EACH_LOOP (loop, thread) {
    struct span_event span;
    is_found |= loop_is_watched(loop) &&
                (loop->id == ended_in || loop->stage != loop->announced.stage ||
                 (report_open_span(loop, period, &span) && matters(span_length(span.phases))));
  }
  return is_found;
}

// A span that is left out counts as abandoned.
static void add_open_spans(const struct thread *thread, const struct period *period) {
  FOR_EACH_LOOP (loop, thread) {
    struct span_event span;
    if (report_open_span(loop, period, &span))
      trace_add_to_tail(EVENT_span, &span);
  }
}

static void write_tail(const struct period *period) {
  FOR_EACH_THREAD (thread) {
    report_loop_identities(thread, false);
    add_open_spans(thread, period);
  }
  stack_table_add_unnamed_to_tail();
  trace_write_tail(period->end);
}

void tail_look(void) {
  struct period period = report_partial_period();
  trace_collect();
  struct span_event ended = trace_take_longest_span();
  uint32_t ended_in = matters(span_length(ended.phases)) ? ended.loop : 0;
  bool is_due = false;
  FOR_EACH_THREAD (thread) {
    if (!has_news(thread, &period, ended_in))
      continue;
    is_due = true;
    report_loop_identities(thread, false);
    report_loops(thread, &period); // or it would seem to be waiting still
  }
  if (is_due)
    write_tail(&period);
}

void tail_look_away(void) {
  struct period period = report_partial_period();
  trace_add_to_tail(EVENT_gap, &(struct gap_event){gap_class(GAP_REST)->name,
                                                   "the trace ends while a large script was being "
                                                   "read; stop the program with SIGTERM"});
  write_tail(&period);
  tail.has_gap = true;
}

// Jobs start nearly in order, so the oldest has waited at least since the mark.
static uint64_t oldest_wait(void) {
  uint64_t now = os_monotonic_ns();
  if (pool.dequeued >= tail.marked_job) {
    tail.marked_job = pool.submitted;
    tail.marked_at = now;
  }
  return now - tail.marked_at;
}

bool tail_is_watching_jobs(void) {
  return tail.longest_wait < LONGEST_WATCHED_WAIT && pool.dequeued < pool.submitted;
}

bool tail_wants_period(void) {
  uint64_t wait = oldest_wait();
  bool is_longest = tail_is_watching_jobs() && wait >= tail.longest_wait + WAIT_STEP;
  tail.longest_wait = is_longest ? wait : tail.longest_wait;
  bool had_gap = tail.has_gap;
  tail.has_gap = false;
  return is_longest || had_gap;
}

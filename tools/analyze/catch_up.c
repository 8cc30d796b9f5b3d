#include "analyze/catch_up.h"

#include "analyze/loops.h"
#include "analyze/stalls.h"

// By role, since folding joins the loops that have ended.
struct totals {
  struct activity loops[ROLE_COUNT];
  struct stall_totals stalls[ROLE_COUNT];
  GPtrArray *kinds;
};

struct catch_up {
  struct totals read, folded;
  GPtrArray *listed; // the loops that the totals have told of; NULL unless it is catching up
};

static void totals_clear(struct totals *totals) {
  for (int role = 0; role < ROLE_COUNT; role++)
    activity_clear(&totals->loops[role]);
  g_clear_pointer(&totals->kinds, g_ptr_array_unref);
  *totals = (struct totals){0};
}

struct catch_up *catch_up_new(void) {
  struct catch_up *catch_up = g_new0(struct catch_up, 1);
  catch_up->read.kinds = kinds_new();
  return catch_up;
}

void catch_up_free(struct catch_up *catch_up) {
  totals_clear(&catch_up->read);
  totals_clear(&catch_up->folded);
  g_clear_pointer(&catch_up->listed, g_ptr_array_unref);
  g_free(catch_up);
}

void catch_up_begin(struct process *process) {
  struct catch_up *catch_up = process->tracker->catch_up;
  totals_clear(&catch_up->folded);
  catch_up->folded.kinds = kinds_new();
  catch_up->listed = catch_up->listed ? catch_up->listed : g_ptr_array_new();
}

// As folding does, these leave out start-up.
static void add_summary(struct totals *totals, struct loop *loop,
                        const struct loop_summary_event *summary) {
  struct stall_totals stalls = stalls_in_summary(loop, summary);
  activity_add_counts(&totals->loops[loop->role], summary);
  if (summary->loading && !loop_counts_loading(loop))
    return;
  activity_add_times(&totals->loops[loop->role], summary, 1);
  totals->stalls[loop->role].count += stalls.count;
  totals->stalls[loop->role].time += stalls.time;
}

static void add_span(struct totals *totals, const struct loop *loop,
                     const struct span_event *span) {
  double length = (double)span_length(span->phases);
  if (!span->finished || (span->loading && !loop_counts_loading(loop)))
    return;
  activity_add_span(&totals->loops[loop->role], span->phases, length);
  if (length >= loop->process->stall_threshold) {
    totals->stalls[loop->role].count++;
    totals->stalls[loop->role].time += length;
  }
}

static bool add_event(struct totals *totals, struct process *process, const struct event *event) {
  if (event->id == EVENT_loop_summary)
    add_summary(totals, loops_find(process, event->as.loop_summary.loop), &event->as.loop_summary);
  else if (event->id == EVENT_span)
    add_span(totals, loops_find(process, event->as.span.loop), &event->as.span);
  else if (event->id == EVENT_job_summary)
    job_kind_add_counts(kinds_numbered(totals->kinds, event->as.job_summary.kind),
                        &event->as.job_summary);
  else if (event->id == EVENT_job_times || event->id == EVENT_recent_job_times)
    job_kind_add_times(kinds_numbered(totals->kinds, event->as.job_times.kind),
                       &event->as.job_times, 1);
  else
    return false;
  return true;
}

// All that was missed of one role goes to one of its loops.
static void add_missed(struct catch_up *catch_up, struct loop *loop) {
  struct activity missed = {0};
  struct stall_totals stalls = catch_up->folded.stalls[loop->role];
  activity_merge(&missed, &catch_up->folded.loops[loop->role], 1);
  activity_merge(&missed, &catch_up->read.loops[loop->role], -1);
  add_signed(&stalls.count, catch_up->read.stalls[loop->role].count, -1);
  add_signed(&stalls.time, catch_up->read.stalls[loop->role].time, -1);
  activity_merge(&part_of(loop)->activity, &missed, 1);
  stalls_add_folded(loop, stalls, loop->process->end, missed.spans.max, PHASE_POLL);
  activity_clear(&missed);
}

// A loop that the totals do not list has ended meanwhile, and they have the rest of its wait.
static void settle_loops(struct process *process, struct catch_up *catch_up, uint64_t time) {
  struct loop *chosen[ROLE_COUNT] = {0};
  FOR_EACH (struct loop, loop, process->loops) {
    if (g_ptr_array_find(catch_up->listed, loop, NULL)) {
      chosen[loop->role] = loop;
      continue;
    }
    catch_up->read.loops[loop->role].waited += loop->tracker->waited_ahead;
    loop->tracker->waited_ahead = 0;
    loop->end = loop->end ? loop->end : time;
    loop->is_waiting = false;
  }
  for (int role = 0; role < ROLE_COUNT; role++)
    if (chosen[role])
      add_missed(catch_up, chosen[role]);
}

static void finish(struct process *process, struct catch_up *catch_up, uint64_t time) {
  settle_loops(process, catch_up, time);
  FOR_EACH (const struct job_kind, kind, catch_up->folded.kinds) {
    g_autoptr(GPtrArray) missed = kinds_new();
    job_kind_merge(kinds_numbered(missed, 0), kind, 1);
    job_kind_merge(missed->pdata[0], kinds_numbered(catch_up->read.kinds, kind->number), -1);
    job_kind_merge(kinds_numbered(process->tracker->slice->pool.kinds, kind->number),
                   missed->pdata[0], 1);
  }
  totals_clear(&catch_up->read);
  catch_up->read = catch_up->folded;
  catch_up->folded = (struct totals){0};
  g_clear_pointer(&catch_up->listed, g_ptr_array_unref);
}

bool catch_up_take(struct process *process, const struct event *event) {
  struct catch_up *catch_up = process->tracker->catch_up;
  if (!catch_up->listed) {
    add_event(&catch_up->read, process, event);
    return false;
  }
  if (event->id == EVENT_heartbeat)
    finish(process, catch_up, event->as.heartbeat.time);
  if (event->id == EVENT_loop_summary) {
    struct loop *loop = loops_find(process, event->as.loop_summary.loop);
    g_ptr_array_add(catch_up->listed, loop);
    loop_note_summary(loop, &event->as.loop_summary);
    activity_clear(&loop->tracker->loading); // the totals have it, if it counts
  }
  return event->id != EVENT_heartbeat && add_event(&catch_up->folded, process, event);
}

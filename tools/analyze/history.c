#include "analyze/history.h"

#include "analyze/blame.h"
#include "analyze/busy_time.h"
#include "analyze/loops.h"
#include "analyze/stacks.h"

// A minute ends at the first heartbeat after the clock's.
#define SLIVER (0.5 * SECOND)

// A minute cannot be divided, so a window takes all of it, or none if it only touches it.
static void fit_window(struct process *process, uint64_t begin, uint64_t end) {
  double inside = window_overlap(process, begin, end);
  double outside = time_between(begin, end) - inside;
  if (inside <= 0 || outside <= 0)
    return;
  if (inside <= SLIVER && time_between(process->from, process->to) > 2 * SLIVER) {
    if (process->from > begin)
      process->from = end;
    else
      process->to = begin;
    return;
  }
  process->is_window_widened |= outside > SLIVER;
  process->from = MIN(process->from, begin);
  process->to = MAX(process->to, end);
}

static void take_stretch(struct process *process, const struct stretch_event *stretch) {
  struct process_tracker *tracker = process->tracker;
  if (stretch->first_number != tracker->stretch.first_number)
    stack_store_forget_history(tracker->stacks, stretch->first_number);
  tracker->stretch = *stretch;
  process->history_until = stretch->end;
  if (stretch->is_minute)
    fit_window(process, stretch->begin, stretch->end);
}

bool history_has_stall_sums(const struct process *process) {
  return process->tracker->stretch.end &&
         process->stall_threshold == process->tracker->recorded_stall;
}

static void divide_among_causes(struct stall *stall, const struct stall_sum_event *sum) {
  double scale = stall->duration / (double)sum->time;
  stall->cause = MIN(sum->cause, CAUSE_UNKNOWN);
  stall->causes[CAUSE_DESCHEDULED] = MIN(stall->duration, scale * (double)sum->off_cpu);
  stall->causes[CAUSE_GC] = MIN(stall_own_time(stall), scale * (double)sum->gc);
  double rest = stall_own_time(stall) - stall->causes[CAUSE_GC];
  if (stall->cause < CAUSE_COUNT)
    stall->causes[stall->cause < CAUSE_GC ? stall->cause : CAUSE_CPU] = rest;
}

// The longest of them, with the causes of all.
static struct stall *example_of(struct loop *loop, const struct stall_sum_event *sum) {
  struct stall *stall = stall_new(loop, sum->start, MIN((double)sum->longest, LONGEST_DURATION),
                                  sum->phase % PHASE_COUNT);
  const struct request *request = request_intern(sum->method, sum->route, sum->trigger);
  divide_among_causes(stall, sum);
  stall->is_folded = stall->cause == CAUSE_UNKNOWN && !sum->stack;
  stall->call = *sum->call && stall->cause == CAUSE_SYNC_WAIT ? text_intern(sum->call) : NULL;
  if (request)
    requests_add(stall->requests, request, 1, 0);
  profile_add_served(stall->profile, stack_store_get(loop->process->tracker->stacks, sum->stack),
                     request, stall_own_time(stall));
  stall->blame = blame_profile(stall->profile, 0);
  stall->is_mixed = sum->is_mixed;
  return stall;
}

static void take_stall_sum(struct loop *loop, const struct stall_sum_event *sum) {
  if (!loop_serves_program(loop) || !sum->longest || sum->time < sum->longest)
    return;
  struct loop_slice *part = part_of(loop);
  struct stall *stall = example_of(loop, sum);
  part->stall_count += span_is_stall(stall) ? sum->count : 0;
  FOR_EACH_VALUE (const struct stack_time, entry, stall->profile) {
    if (span_is_stall(stall) && !sum->is_mixed)
      requests_add(loop_slice_profile_of(part, entry->stack), entry->request,
                   entry->time * (double)sum->time / stall->duration, 0);
  }
  if (loop_is_judged(loop)) {
    stall_keep_longer(&part->longest_in_phase[stall->phase], stall);
    groups_add_stall(loop->process->tracker->slice->groups, stall, sum->count, (double)sum->time);
  }
  stall_unref(stall);
}

// At another threshold than the recorded one, a sum is of use only if all of it lies below that.
// The rest is counted from the loop's summary, with no culprit.
static bool can_use(struct process *process, const struct stall_sum_event *sum) {
  bool is_usable =
      history_has_stall_sums(process) || (double)sum->longest < process->stall_threshold;
  process->history_lacks_culprits |= !is_usable;
  return is_usable;
}

void history_take(struct process *process, const struct event *event) {
  const struct stretch_event *stretch = &process->tracker->stretch;
  if (event->id == EVENT_stretch)
    take_stretch(process, &event->as.stretch);
  if (!stretch->end || !window_holds(process, stretch->begin, stretch->end))
    return;
  if (event->id == EVENT_stall_sum && can_use(process, &event->as.stall_sum))
    take_stall_sum(loops_find(process, event->as.stall_sum.loop), &event->as.stall_sum);
  else if (event->id == EVENT_profile_sum)
    busy_time_add_sum(loops_find(process, event->as.profile_sum.loop), &event->as.profile_sum,
                      stretch->begin);
}

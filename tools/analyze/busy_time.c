#include "analyze/busy_time.h"

#include "analyze/evidence.h"
#include "analyze/stacks.h"

// A longer gap between two samples is time in which the process did not run.
enum { MOST_STRETCH = 4 };

static const struct stack *stand_in(enum thread_state state) {
  static const char *const names[] = {"(native code)", "(system call)", "(garbage collector)"};
  struct stack *stack = g_rc_box_alloc(sizeof *stack + sizeof *stack->frames);
  stack->depth = 1;
  stack->frames[0] = (struct frame){.function = names[state <= THREAD_COLLECTING ? state : 0]};
  return stack;
}

static bool has_function(const struct stack *stack, bool is_node) {
  for (size_t i = 0; i < stack->depth; i++)
    if (!is_node || !stack->frames[i].is_native)
      return true;
  return false;
}

static void add_sample(struct loop *loop, const struct sample *sample, enum stratum stratum,
                       double weight, unsigned count) {
  const struct process *process = loop->process;
  const struct profile_lines *lines;
  const struct stack *stack = stack_store_acquire(process->tracker->stacks, sample->stack, &lines);
  if (!stack && sample->stack) // its frames were lost
    return;
  if (stack && !has_function(stack, process->is_node))
    g_rc_box_release((void *)g_steal_pointer(&stack));
  struct profile_sample taken = {stack ? stack : stand_in(sample->state),
                                 sample->request,
                                 stratum,
                                 weight,
                                 .is_node = process->is_node,
                                 .lines = stack ? lines : NULL,
                                 .more = count - 1};
  if (loop->tracker->busy_run.episode.duration > 0 &&
      sample->time >= loop->tracker->busy_run.episode.start)
    profile_take(&loop->tracker->busy_run.episode.profile, &taken);
  taken.keeps_stack = options_of(process)->keeps_stacks;
  profile_take(&part_of(loop)->busy, &taken);
  g_rc_box_release((void *)taken.stack);
}

// Samples of only some kinds of code would give that code all the time.
static bool can_profile(const struct loop *loop) {
  return loop_serves_program(loop) && !process_gap_reason(loop->process, GAP_RUNNING_STACKS) &&
         !process_gap_reason(loop->process, GAP_JAVASCRIPT_STACKS);
}

void busy_time_add_short(struct loop *loop, double time) {
  part_of(loop)->busy.drawn_from += time;
  loop->tracker->busy_run.episode.profile.drawn_from += time;
}

void busy_time_add_sum(struct loop *loop, const struct profile_sum_event *sum, uint64_t time) {
  struct sample sample = {time, .stack = sum->stack, .state = sum->state,
                          .request = request_intern(sum->method, sum->route, sum->trigger)};
  if (sum->part == PROFILE_DRAWN_FROM)
    busy_time_add_short(loop, (double)sum->weight);
  else if (can_profile(loop))
    add_sample(loop, &sample, sum->part == PROFILE_DRAWN ? STRATUM_DRAWN : STRATUM_TIMED,
               (double)sum->weight, MAX(sum->samples, 1));
}

static void use_samples(struct loop *loop, uint64_t until, bool are_busy) {
  const struct evidence *evidence = evidence_of(loop->process, loop->tid);
  if (!evidence || !loop_serves_program(loop))
    return;
  guint count = 0;
  FOR_EACH_VALUE (const struct sample, sample, evidence->drawn) {
    if (sample->time >= until)
      break;
    if (are_busy && can_profile(loop) && window_holds(loop->process, sample->time, sample->time))
      add_sample(loop, sample, STRATUM_DRAWN, sample->weight, 1);
    count++;
  }
  if (count)
    g_array_remove_range(evidence->drawn, 0, count);
}

void busy_time_take_samples(struct loop *loop, uint64_t until) {
  use_samples(loop, until, true);
}

void busy_time_drop_samples(struct loop *loop, uint64_t until) {
  use_samples(loop, until, false);
}

// Each instant goes to the nearest sample.
static void add_later_part(struct loop *loop, uint64_t start, uint64_t end, struct samples all) {
  for (const struct sample *sample = all.first; sample < all.end; sample++) {
    uint64_t reach = MOST_STRETCH * (uint64_t)sample_interval(time_between(start, sample->time));
    uint64_t from = sample > all.first ? sample[-1].time / 2 + sample->time / 2 : start;
    uint64_t to = sample + 1 < all.end ? sample->time / 2 + sample[1].time / 2 : end;
    from = MAX(MAX(from, start + PROFILED_AGE_NS), sample->time - MIN(reach, sample->time));
    double time = window_overlap(loop->process, from, MIN(to, sample->time + reach));
    if (time > 0)
      add_sample(loop, sample, STRATUM_TIMED, time, 1);
  }
}

void busy_time_add_span(struct loop *loop, uint64_t start, uint64_t end) {
  const struct process *process = loop->process;
  if (end <=
      process->tracker->folded_until) // history has it in its sums, and totals have no samples
    return;
  uint64_t later = MIN(end, start + PROFILED_AGE_NS);
  busy_time_add_short(loop, window_overlap(process, start, later));
  busy_time_take_samples(loop, later);
  if (end > later && can_profile(loop))
    add_later_part(loop, start, end, evidence_samples(process, loop->tid, start, end));
}

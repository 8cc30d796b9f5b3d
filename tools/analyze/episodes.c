#include "analyze/episodes.h"

#include "analyze/blame.h"
#include "analyze/stacks.h"

#define OVERLOAD_UTILIZATION 0.9
#define OVERLOAD_LENGTH (5 * SECOND)
#define SPIN_LENGTH SECOND
#define SPIN_GAP (0.5 * SECOND)

static void run_clear(struct run *run) {
  if (run->samples)
    g_hash_table_unref(run->samples);
  profile_clear(&run->episode.profile);
  *run = (struct run){0};
}

static bool merely_runs_loop(const struct blame *blame) {
  return blame->culprit && blame->culprit > blame->stack->frames &&
         strcmp(blame->culprit[-1].function, "uv_run") == 0;
}

// In a spin most samples find libuv itself, so the last callback stands in if none finds the user.
static struct blame blame_run(const struct loop *loop, const struct run *run) {
  struct stack_store *stacks = loop->process->tracker->stacks;
  g_autoptr(GArray) profile = profile_new();
  profile_add(profile, stack_store_get(stacks, run->callback), 1);
  struct blame blame = blame_profile(profile, 0);
  if (blame.culprit || !run->samples)
    return blame;
  FOR_EACH_ENTRY (number, count, run->samples) {
    profile_add(profile, stack_store_get(stacks, GPOINTER_TO_UINT(number)), *(double *)count);
  }
  blame = blame_profile(profile, 0);
  return merely_runs_loop(&blame) ? (struct blame){0} : blame;
}

static void run_end(struct loop *loop, struct run *run) {
  bool is_spin = run == &loop->tracker->spin_run;
  if (run->episode.duration >= (is_spin ? SPIN_LENGTH : OVERLOAD_LENGTH)) {
    run->episode.blame = is_spin ? blame_run(loop, run) : (struct blame){0};
    episode_keep_longer(is_spin ? &part_of(loop)->spin : &part_of(loop)->overload, &run->episode);
  }
  run_clear(run);
}

// A run lasts while its time above the limit outweighs its time below, and the episode ends where
// that surplus was greatest. So a short lull does not split one, and no idle tail pads it.
void episodes_add_time(struct loop *loop, uint64_t start, double busy, double waited, double span) {
  struct run *run = &loop->tracker->busy_run;
  if (run->busy + run->waited == 0)
    run->episode.start = start;
  run->busy += busy;
  run->waited += waited;
  run->episode.longest_span = MAX(run->episode.longest_span, span);
  double surplus = (1 - OVERLOAD_UTILIZATION) * run->busy - OVERLOAD_UTILIZATION * run->waited;
  if (surplus > run->peak_surplus) {
    run->peak_surplus = surplus;
    run->episode.duration = run->busy + run->waited;
    run->episode.busy = run->busy;
  } else if (surplus <= 0 || run->peak_surplus - surplus > SECOND) {
    run_end(loop, run);
  }
}

void episodes_add_spin(struct loop *loop, const struct spin_event *spin) {
  struct run *run = &loop->tracker->spin_run;
  if (!window_holds(loop->process, spin->begin, spin->end))
    return;
  bool is_first = time_between(run->end, spin->begin) > SPIN_GAP;
  if (is_first) {
    run_end(loop, run);
    run->episode.start = spin->begin;
  }
  run->end = spin->end;
  // Sleep in the first period came before the spin, and sleep in the last one after it.
  double length = time_between(spin->begin, spin->end);
  double slept = MIN((double)spin->slept, length);
  run->episode.duration += run->last_slept + length - slept;
  run->last_slept = is_first ? 0 : slept;
  run->episode.turns += spin->turns;
  // A majority vote: each period tells only of its last callback, which may be a passing timer.
  run->callback = run->callback_lead ? run->callback : spin->callback;
  run->callback_lead += spin->callback == run->callback ? 1 : -1;
  if (spin->descriptor >= 0) {
    g_autofree char *name = g_strdup_printf(
        "%d (%s)", spin->descriptor, *spin->descriptor_name ? spin->descriptor_name : "closed");
    run->episode.is_closed = !*spin->descriptor_name;
    run->episode.descriptor = text_intern(name);
  }
}

static void run_add_sample(struct run *run, uint32_t stack) {
  if (!run->samples)
    run->samples = table_of_doubles();
  // A spin can last for weeks.
  if (g_hash_table_size(run->samples) < STACK_TABLE_SIZE ||
      g_hash_table_contains(run->samples, GUINT_TO_POINTER(stack)))
    table_add(run->samples, GUINT_TO_POINTER(stack), 1);
}

void episodes_add_sample(struct process *process, const struct sample_event *sample) {
  FOR_EACH (struct loop, loop, process->tracker->live_loops) {
    if (loop->tid != sample->tid || !loop_is_judged(loop) || sample->time < loop->ready)
      continue;
    if (time_between(loop->tracker->spin_run.end, sample->time) < SPIN_GAP)
      run_add_sample(&loop->tracker->spin_run, sample->stack);
  }
}

void episodes_end_past(struct loop *loop) {
  struct loop_tracker *tracker = loop->tracker;
  if (tracker->waited_ahead > 2 * SECOND)
    run_end(loop, &tracker->busy_run);
  if (time_between(tracker->spin_run.end, loop->process->end) > 2 * SPIN_GAP)
    run_end(loop, &tracker->spin_run);
}

void episodes_finish(struct loop *loop) {
  run_end(loop, &loop->tracker->busy_run);
  run_end(loop, &loop->tracker->spin_run);
}

void episodes_clear(struct loop *loop) {
  run_clear(&loop->tracker->busy_run);
  run_clear(&loop->tracker->spin_run);
}

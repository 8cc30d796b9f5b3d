// Judges a whole period of short spans, none of which is long enough to draw the watchdog.
#include "helper/stack_table.h"
#include "helper/trace.h"
#include "helper/watch.h"

#define SPIN_TURN MICROSECONDS(20)
#define SLOWEST_TURN_WORTH_A_LOOK                                                                  \
  MICROSECONDS(200) // in wall time, which rivals for the CPU stretch

static struct activity read_activity(const struct thread *thread, const struct loop **busiest) {
  struct activity activity = {.time = os_monotonic_ns()};
  FOR_EACH_LOOP (loop, thread) {
    if (!loop_is_watched(loop))
      continue;
    uint64_t waited = loop->running.waited;
    uint64_t wait_start = loop->wait_start;
    activity.waited += waited + (wait_start ? clock_between(wait_start, clock_ticks()) : 0);
    activity.turns += loop->running.turns + loop->loading.turns + loop->repeats;
    activity.progress += loop->progress;
    if (!*busiest || (*busiest)->end)
      *busiest = loop;
  }
  return activity;
}

// A few bytes among a great many turns are something else going on beside the spin. Waking oneself
// through libuv's eventfd writes and reads 8 bytes, and they are not data.
static bool moved_data(uint64_t bytes, uint64_t turns, const char *descriptor_name) {
  return bytes >
         turns / 4 + (strstr(descriptor_name, "[eventfd]") ? 2 * sizeof(uint64_t) * turns : 0);
}

static struct effort effort_between(const struct activity *before, const struct activity *now) {
  uint64_t cpu = clock_between(before->usage.cpu, now->usage.cpu);
  return (struct effort){now->turns - before->turns, cpu,
                         cpu + clock_between(before->usage.run_queue, now->usage.run_queue)};
}

// A spin begins and ends in the middle of a period. Its part of that one is what the turns there
// would have cost at the spin's own pace, which is allowed to be a quarter slower.
static uint64_t part_spun(struct effort edge, struct effort spin) {
  if (edge.turns < spin.turns / 100 || !edge.cpu)
    return 0;
  double share =
      1.25 * (double)edge.turns * (double)spin.cpu / (double)spin.turns / (double)edge.cpu;
  return share < 1 ? (uint64_t)(share * (double)edge.awake) : edge.awake;
}

static bool report_spin(const struct loop *loop, const struct watch *watch,
                        const struct activity *before, struct effort effort) {
  const struct activity *now = &watch->activity;
  uint64_t elapsed = now->time - before->time;
  if (!effort.turns || effort.cpu > effort.turns * SPIN_TURN || effort.awake < elapsed / 10 * 8 ||
      now->progress - before->progress > effort.turns / 100)
    return false;
  int descriptor = loop->last_ready_fd;
  char name[256] = "";
  if (descriptor >= 0)
    os_descriptor_name(descriptor, name, sizeof name);
  if (moved_data(now->traffic - before->traffic, effort.turns, name))
    return false;
  uintptr_t callback = descriptor < 0 ? loop->last_callback : 0;
  uint64_t head = watch->spun ? 0 : part_spun(watch->last_effort, effort);
  EMIT(trace_ring(), spin, .loop = loop->id, .begin = before->time - head, .end = now->time,
       .turns = effort.turns + (head ? watch->last_effort.turns : 0), .descriptor = descriptor,
       .descriptor_name = name, .callback = callback ? stack_table_add_function(callback) : 0,
       .slept = clock_between(effort.awake, elapsed));
  return true;
}

static void judge_spin(const struct loop *loop, struct watch *watch,
                       const struct activity *before) {
  struct effort effort = effort_between(before, &watch->activity);
  bool spins = watch->activity.has_traffic && before->has_traffic &&
               report_spin(loop, watch, before, effort);
  profiler_note_effort(&watch->profiler, effort.cpu, effort.awake);
  uint64_t tail = watch->spun && !spins ? part_spun(effort, watch->last_effort) : 0;
  if (tail)
    EMIT(trace_ring(), spin, .loop = loop->id, .begin = before->time, .end = before->time + tail,
         .turns = effort.turns, .descriptor = -1, .descriptor_name = "");
  watch->last_effort = tail || !before->time ? (struct effort){0} : effort;
  watch->spun = spins;
}

void watch_judge_period(struct thread *thread, struct watch *watch) {
  const struct loop *loop = NULL;
  struct activity before = watch->activity;
  struct activity *now = &watch->activity;
  *now = read_activity(thread, &loop);
  uint64_t elapsed = now->time - before.time;
  uint64_t turns = now->turns - before.turns;
  bool turns_fast = turns * SLOWEST_TURN_WORTH_A_LOOK > elapsed || (turns && !before.time);
  // A thread that only waited has used nothing since the last reading.
  bool was_idle = !turns && before.time && !watch->busy_serial;
  now->usage = before.usage;
  now->has_traffic = !was_idle && os_thread_usage(thread->tid, &now->usage) && turns_fast &&
                     os_thread_traffic(thread->tid, &now->traffic);
  if (loop)
    judge_spin(loop, watch, &before);
}

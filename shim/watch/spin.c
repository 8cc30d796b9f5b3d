// Judges a whole period of short spans, none of which is long enough to draw the watchdog.
#include "output/trace.h"
#include "watch/stack_table.h"
#include "watch/watch.h"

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
    activity.turns += loop->running.turns + loop->loading.turns;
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

static bool report_spin(const struct loop *loop, const struct activity *before,
                        const struct activity *now) {
  uint64_t turns = now->turns - before->turns;
  uint64_t cpu = now->usage.cpu - before->usage.cpu;
  uint64_t awake = cpu + now->usage.run_queue - before->usage.run_queue;
  if (cpu > turns * SPIN_TURN || awake < (now->time - before->time) / 10 * 8 ||
      now->progress - before->progress > turns / 100)
    return false;
  int descriptor = loop->last_ready_fd;
  char name[256] = "";
  if (descriptor >= 0)
    os_descriptor_name(descriptor, name, sizeof name);
  if (moved_data(now->traffic - before->traffic, turns, name))
    return false;
  uintptr_t callback = descriptor < 0 ? loop->last_callback : 0;
  EMIT(trace_ring(), spin, .loop = loop->id, .begin = before->time, .end = now->time,
       .turns = turns, .descriptor = descriptor, .descriptor_name = name,
       .callback = callback ? stack_table_add_function(callback) : 0);
  return true;
}

void watch_judge_period(struct thread *thread, struct watch *watch) {
  const struct loop *loop = NULL;
  struct activity before = watch->activity;
  struct activity *now = &watch->activity;
  *now = read_activity(thread, &loop);
  uint64_t elapsed = now->time - before.time;
  uint64_t turns = now->turns - before.turns;
  bool turns_fast = turns * SLOWEST_TURN_WORTH_A_LOOK > elapsed || (turns && !before.time);
  now->has_traffic = turns_fast && os_thread_usage(thread->tid, &now->usage) &&
                     os_thread_traffic(thread->tid, &now->traffic);
  bool spins = loop && now->has_traffic && before.has_traffic && report_spin(loop, &before, now);
  if (!watch->is_hot)
    watch->hot_since = now->time;
  watch->is_hot = spins || (turns && before.time &&
                            clock_to_ns(clock_between(before.waited, now->waited)) < elapsed / 10);
}

#include "helper/job_sleep.h"

#include "core/clock.h"
#include "measure/pool.h"
#include "os/os.h"

#define SHORTEST_WATCHED MILLISECONDS(50)
// A job that wakes now and then to try again still sleeps, if it needs no more than 2% of a core.
enum { ASLEEP_PER_AWAKE = 50 };

static struct last_look {
  uint64_t job;
  uint64_t at; // ticks
  struct os_usage usage;
  uint64_t asleep;
} looks[POOL_SIZE_MAX + 1]; // by worker

static void look_again(struct last_look *look, struct os_usage usage, uint64_t now) {
  uint64_t elapsed = clock_to_ns(clock_between(look->at, now));
  uint64_t awake = clock_between(look->usage.cpu, usage.cpu) +
                   clock_between(look->usage.run_queue, usage.run_queue);
  // A longer time between two looks may be a stop of the whole process.
  uint64_t watched = elapsed < 2 * REPORT_PERIOD_NS ? elapsed : 2 * REPORT_PERIOD_NS;
  look->asleep = awake * ASLEEP_PER_AWAKE <= watched ? look->asleep + watched : 0;
  look->at = now;
  look->usage = usage;
}

int64_t job_sleep_length(const struct job *job, const struct period *period) {
  unsigned worker = PEEK(job->worker);
  uint64_t started = PEEK(job->started);
  if (worker > POOL_SIZE_MAX ||
      clock_to_ns(clock_between(started, period->end_ticks)) < SHORTEST_WATCHED)
    return -1;
  struct last_look *look = &looks[worker];
  if (look->job == PEEK(job->id) && look->at == period->end_ticks)
    return (int64_t)look->asleep;
  struct os_usage usage;
  if (!os_thread_usage(pool.worker_tids[worker], &usage))
    return -1;
  if (look->job != PEEK(job->id) || look->at < started)
    *look = (struct last_look){
        .job = PEEK(job->id),
        .at = started,
        .usage = {.cpu = (uint64_t)PEEK(job->cpu), .run_queue = usage.run_queue}};
  look_again(look, usage, period->end_ticks);
  return (int64_t)look->asleep;
}

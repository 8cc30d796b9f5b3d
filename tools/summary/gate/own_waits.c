#include "summary/gate/own_waits.h"

#include "summary/measures.h"
#include "analyze/pool.h"

// A job that waits and runs for under 5 ms each is no event, so it can hold a worker unseen.
#define UNSEEN_JOB_MAX (10 * MS)
// Between two jobs a worker has its own work to do, which takes far less than this.
#define HANDOVER_MAX MS

enum moment { MOMENT_QUEUED, MOMENT_STARTED, MOMENT_FINISHED };

struct change {
  uint64_t time;
  enum moment moment;
  guint job;
};

// Time lost to the scheduler, as running totals.
struct lost {
  double slowed;  // while every worker computed, on less CPU than the process has
  double unwoken; // while a worker was free, and nothing in the pool moved
};

struct workers {
  int running, computing;
  double cpus; // that the computing ones were given
};

static int compare_changes(const void *a, const void *b) {
  const struct change *first = a;
  const struct change *second = b;
  int order = (first->time > second->time) - (first->time < second->time);
  return order ? order : (int)first->moment - (int)second->moment;
}

static bool has_run(const struct job *job) {
  return job->state != JOB_QUEUED && job->state != JOB_CANCELLED;
}

static GArray *list_changes(const GArray *jobs) {
  GArray *changes = g_array_sized_new(false, false, sizeof(struct change), 3 * jobs->len);
  for (guint i = 0; i < jobs->len; i++) {
    const struct job *job = &g_array_index(jobs, struct job, i);
    uint64_t started = job->queued + (uint64_t)job->wait;
    struct change three[] = {{job->queued, MOMENT_QUEUED, i},
                             {started, MOMENT_STARTED, i},
                             {started + (uint64_t)job->run, MOMENT_FINISHED, i}};
    g_array_append_vals(changes, three, has_run(job) ? 3 : 2);
  }
  g_array_sort(changes, compare_changes);
  return changes;
}

static void occupy(struct workers *workers, const struct job *job, int sign) {
  workers->running += sign;
  if (job->never_slept && job->cpu >= 0 && job->run > 0) {
    workers->computing += sign;
    workers->cpus += sign * (double)job->cpu / job->run;
  }
}

// Workers that outnumber the cores slow each other on any machine, and that is not excused.
static void pass_time(struct lost *lost, const struct workers *workers,
                      const struct process *process, double elapsed) {
  int size = (int)process->pool.size;
  double entitled = MIN(size, process->cores);
  if (workers->running < size && elapsed >= HANDOVER_MAX)
    lost->unwoken += elapsed;
  else if (workers->computing >= size && entitled > 0)
    lost->slowed += elapsed * CLAMP(1 - workers->cpus / entitled, 0, 1);
}

// A look-up can wait beside a free worker by libuv's own rule.
static double excuse_for(struct lost before, struct lost after, bool is_dns) {
  return after.slowed - before.slowed +
         (is_dns ? 0 : MAX(0, after.unwoken - before.unwoken - UNSEEN_JOB_MAX));
}

static void find_excuses(const struct process *process, double *excuses) {
  const GArray *jobs = process->pool.slow_jobs;
  g_autoptr(GArray) changes = list_changes(jobs);
  struct lost *when_queued = g_new0(struct lost, jobs->len);
  struct workers workers = {0};
  struct lost lost = {0};
  uint64_t previous = 0;
  FOR_EACH_VALUE (const struct change, change, changes) {
    const struct job *job = &g_array_index(jobs, struct job, change->job);
    pass_time(&lost, &workers, process, previous ? time_between(previous, change->time) : 0);
    previous = change->time;
    if (change->moment == MOMENT_QUEUED)
      when_queued[change->job] = lost;
    else if (has_run(job))
      occupy(&workers, job, change->moment == MOMENT_STARTED ? 1 : -1);
    if (change->moment == MOMENT_STARTED)
      excuses[change->job] =
          excuse_for(when_queued[change->job], lost, pool_kind_of(&process->pool, job)->is_dns);
  }
  g_free(when_queued);
}

// Without every slow job at hand, a busy worker would look like a free one.
static bool has_all_slow_jobs(const struct process *process) {
  return !process->pool.dropped_slow_jobs && !process->model->lost_events &&
         !process->model->damage->len && !process->detail_since &&
         !process_lacks(process, "pool") && !process_lacks(process, "earlier jobs");
}

// The totals have the last word on how long the longest wait was, and the events explain it.
static void settle(struct own_wait *wait, const struct job_kind *kind, double longest_event) {
  double wall = distribution_percentile(&kind->waits, 1);
  if (!(longest_event >= wall * 0.99)) {
    *wait = (struct own_wait){.length = wall};
    return;
  }
  double own = wait->length + MAX(0, wall - longest_event);
  wait->length = MIN(wall, MAX(own, UNSEEN_JOB_MAX / 2));
  wait->excused = wall - wait->length;
}

struct own_wait *own_waits(const struct process *process, bool excuse) {
  const struct pool *pool = &process->pool;
  struct own_wait *waits = g_new0(struct own_wait, pool->kinds->len);
  double *longest_events = g_new0(double, pool->kinds->len);
  double *excuses = g_new0(double, pool->slow_jobs->len);
  if (excuse && has_all_slow_jobs(process))
    find_excuses(process, excuses);
  for (guint i = 0; i < pool->slow_jobs->len; i++) {
    const struct job *job = &g_array_index(pool->slow_jobs, struct job, i);
    if (job->state == JOB_CANCELLED)
      continue;
    longest_events[job->kind] = MAX(longest_events[job->kind], job->wait);
    if (job->wait - excuses[i] > waits[job->kind].length)
      waits[job->kind] = (struct own_wait){.length = job->wait - excuses[i], .job = job};
  }
  for (guint i = 0; i < pool->kinds->len; i++)
    settle(&waits[i], pool->kinds->pdata[i], longest_events[i]);
  g_free(excuses);
  g_free(longest_events);
  return waits;
}

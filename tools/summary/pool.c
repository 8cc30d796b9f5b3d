#include "summary/pool.h"

#include "summary/replay.h"
#include "summary/starvation.h"

#define CONGESTED_WAIT (10 * MS)

static int compare_arrivals(const void *a, const void *b) {
  const struct job *first = a;
  const struct job *second = b;
  int order = (first->id > second->id) - (first->id < second->id);
  return order ? order : second->state - first->state;
}

// Keeps the jobs that led up to the worst wait, and the newest, which may lead up to a worse one.
bool pool_limit_slow_jobs(struct pool_slice *merged, guint limit) {
  GArray *jobs = merged->slow_jobs;
  guint kept = limit / 4;
  if (jobs->len <= limit)
    return false;
  g_array_sort(jobs, compare_arrivals);
  guint worst = 0;
  for (guint i = 0; i < jobs->len; i++)
    if (g_array_index(jobs, struct job, i).wait > g_array_index(jobs, struct job, worst).wait)
      worst = i;
  if (worst + 1 + kept < jobs->len)
    g_array_remove_range(jobs, worst + 1, jobs->len - kept - worst - 1);
  if (worst > kept)
    g_array_remove_range(jobs, 0, worst - kept);
  return true;
}

static int compare_kinds(const void *a, const void *b) {
  const struct job_kind *first = *(struct job_kind *const *)a;
  const struct job_kind *second = *(struct job_kind *const *)b;
  int order = descending(first->worked, second->worked);
  return order ? order : strcmp(first->name, second->name);
}

guint pool_kind_index(const struct pool *pool, uint32_t number) {
  const char *name = process_kind_name(pool->process, number);
  guint index = 0;
  while (index < pool->kinds->len && ((struct job_kind *)pool->kinds->pdata[index])->name != name)
    index++;
  return index;
}

// Several of the trace's kinds may share a name, as the callbacks of one addon do.
static void join_kinds(struct pool *pool, const GPtrArray *numbered) {
  FOR_EACH (const struct job_kind, kind, numbered) {
    guint index = pool_kind_index(pool, kind->number);
    if (index == pool->kinds->len)
      g_ptr_array_add(pool->kinds, g_new0(struct job_kind, 1));
    struct job_kind *joined = pool->kinds->pdata[index];
    joined->name = process_kind_name(pool->process, kind->number);
    joined->is_dns |= process_kind_is_dns(pool->process, kind->number);
    job_kind_merge(joined, kind, 1);
  }
  g_ptr_array_sort(pool->kinds, compare_kinds);
}

static void renumber(const struct pool *pool, GArray *jobs, const GPtrArray *numbered) {
  guint indices[JOB_KIND_MAX] = {0};
  FOR_EACH (const struct job_kind, kind, numbered) {
    indices[kind->number] = pool_kind_index(pool, kind->number);
  }
  g_array_sort(jobs, compare_arrivals);
  guint kept = 0;
  uint64_t previous = 0;
  FOR_EACH_VALUE (struct job, job, jobs) {
    job->kind = indices[job->kind];
    // A job that was delivered as the last list of open ones was made is in both.
    if (kept == 0 || job->id != previous)
      g_array_index(jobs, struct job, kept++) = *job;
    previous = job->id;
  }
  g_array_set_size(jobs, kept);
}

// Totals date a job by its callback. One that waited in the window belongs to it all the same.
static void add_waits_at_edges(struct pool *pool) {
  const struct process *process = pool->process;
  FOR_EACH_VALUE (const struct job, job, pool->slow_jobs) {
    uint64_t delivered = job->queued + (uint64_t)((double)job->wait + job->run + job->delivery);
    bool is_in_totals = job->state < JOB_DELIVERED
                            ? window_holds(process, process->end, process->end)
                            : delivered > process->periods_from && delivered <= process->periods_to;
    if (!is_in_totals && job_waited_in_window(process, job, CONGESTED_WAIT))
      distribution_add(&((struct job_kind *)pool->kinds->pdata[job->kind])->waits, job->wait);
  }
}

static void add_up_kinds(struct pool *pool) {
  struct distribution waits = {0};
  FOR_EACH (const struct job_kind, kind, pool->kinds) {
    distribution_merge(&waits, &kind->waits, 1);
    pool->jobs += kind->jobs;
  }
  pool->wait_p99 = distribution_percentile(&waits, 0.99);
  pool->wait_max = distribution_percentile(&waits, 1);
  pool->is_starved = waits.max >= STARVED_WAIT_NS;
  distribution_clear(&waits);
  FOR_EACH_VALUE (const struct job, job, pool->slow_jobs) {
    pool->is_starved |= job_waited_in_window(pool->process, job, STARVED_WAIT_NS);
  }
  if (process_lacks(pool->process, FIGURE_POOL))
    pool->jobs = pool->max_depth = NAN;
}

// With a queue, a long job is stuck unless it is known to be mostly computing.
bool pool_is_stuck_on(const struct pool *pool, const struct job *job) {
  if (job->state != JOB_RUNNING || job->run < STUCK_RUN)
    return false;
  return (job->cpu >= 0 && job->run - job->cpu >= STUCK_RUN) ||
         (pool->has_stuck_queue && job->cpu < job->run / 2);
}

static void find_stuck(struct pool *pool) {
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    pool->has_stuck_queue |= job->state == JOB_QUEUED && job->wait >= STARVED_WAIT_NS;
  }
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    pool->is_stuck |= pool_is_stuck_on(pool, job);
  }
  pool->has_stuck_queue &= pool->is_stuck;
}

void pool_init(struct pool *pool, struct slice *merged, bool dropped_slow_jobs, bool excuse) {
  const struct process *process = merged->process;
  *pool = (struct pool){.process = process,
                        .size = process->pool_size,
                        .max_depth = merged->pool.max_depth,
                        .depth = merged->pool.depth,
                        .growing_for = merged->pool.growing_for,
                        .kinds = kinds_new(),
                        .slow_jobs = merged->pool.slow_jobs,
                        .dropped_slow_jobs = dropped_slow_jobs,
                        .unfinished = merged->pool.unfinished,
                        .victims = g_ptr_array_new_with_free_func((GDestroyNotify)starvation_free),
                        .what_if = g_array_new(false, false, sizeof(struct what_if))};
  join_kinds(pool, merged->pool.kinds);
  renumber(pool, pool->slow_jobs, merged->pool.kinds);
  renumber(pool, pool->unfinished, merged->pool.kinds);
  add_waits_at_edges(pool);
  add_up_kinds(pool);
  find_stuck(pool);
  // Without every slow job at hand, a busy worker would look like a free one.
  excuse &= !dropped_slow_jobs && !process->detail_since &&
            !process_lacks(process, FIGURE_POOL | FIGURE_HOLDERS);
  pool->is_excusing = excuse;
  starvation_find(pool,
                  pool->is_starved                   ? STARVED_WAIT_NS
                  : pool->wait_p99 >= CONGESTED_WAIT ? CONGESTED_WAIT
                                                     : INFINITY,
                  excuse);
  if (pool->is_starved && !process_lacks(process, FIGURE_HOLDERS))
    replay_what_if(pool);
}

void pool_clear(struct pool *pool) {
  FOR_EACH_VALUE (struct what_if, what_if, pool->what_if) {
    g_free(what_if->max_waits);
  }
  g_array_unref(pool->what_if);
  g_ptr_array_unref(pool->victims);
  g_ptr_array_unref(pool->kinds);
  g_free(pool->own_waits);
}

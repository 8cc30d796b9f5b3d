#include "analyze/pool.h"

#include "analyze/kind_names.h"
#include "summary/measures.h"
#include "summary/replay.h"
#include "analyze/stacks.h"
#include "summary/starvation.h"

enum { KIND_NUMBERS = 256, SLOW_JOBS_MAX = 400000, OPEN_JOBS_MAX = 4096, SITES_MAX = 1 << 18 };
enum { POOL_SIZE_MAX = 1024 };

struct growth {
  uint64_t since;
  unsigned first_depth;
  unsigned peak;
  unsigned rises;
};

struct held_times_seen {
  uint64_t recent_until, sums_until;
};

struct pool_tracker {
  struct job_kind *kinds[KIND_NUMBERS]; // by their number in the trace, until the end
  const char *names[KIND_NUMBERS];
  float longest_waits[KIND_NUMBERS];
  struct held_times_seen held[KIND_NUMBERS];
  GArray *open_jobs;
  GHashTable *sites; // job to stack number
  struct growth growth;
};

static void kind_free(void *item) {
  struct job_kind *kind = item;
  distribution_clear(&kind->waits);
  distribution_clear(&kind->runs);
  distribution_clear(&kind->deliveries);
  g_free(kind);
}

void pool_init(struct pool *pool) {
  *pool = (struct pool){.kinds = g_ptr_array_new_with_free_func(kind_free),
                        .slow_jobs = g_array_new(false, false, sizeof(struct job)),
                        .unfinished = g_array_new(false, false, sizeof(struct job)),
                        .starved = g_ptr_array_new_with_free_func((GDestroyNotify)starvation_free),
                        .delayed = g_ptr_array_new_with_free_func((GDestroyNotify)starvation_free),
                        .what_if = g_array_new(false, false, sizeof(struct what_if)),
                        .tracker = g_new0(struct pool_tracker, 1)};
  pool->tracker->open_jobs = g_array_new(false, false, sizeof(struct job));
  pool->tracker->sites = g_hash_table_new(NULL, NULL);
}

void pool_clear(struct pool *pool) {
  for (size_t i = 0; i < KIND_NUMBERS; i++)
    g_clear_pointer(&pool->tracker->kinds[i], kind_free);
  FOR_EACH_VALUE (struct what_if, what_if, pool->what_if) {
    g_free(what_if->max_waits);
  }
  g_array_unref(pool->what_if);
  g_ptr_array_unref(pool->delayed);
  g_ptr_array_unref(pool->starved);
  g_array_unref(pool->unfinished);
  g_array_unref(pool->slow_jobs);
  g_ptr_array_unref(pool->kinds);
  g_array_unref(pool->tracker->open_jobs);
  g_hash_table_unref(pool->tracker->sites);
  g_free(pool->tracker);
}

static struct job_kind *kind_numbered(struct pool *pool, uint32_t number) {
  struct job_kind **kind = &pool->tracker->kinds[number % KIND_NUMBERS];
  return *kind ? *kind : (*kind = g_new0(struct job_kind, 1));
}

const char *pool_kind_name(const struct pool *pool, uint32_t number) {
  const char *name = pool->tracker->names[number % KIND_NUMBERS];
  return name ? name : text_intern("unknown");
}

const struct stack *pool_site_of(const struct process *process, uint64_t job) {
  void *stack = g_hash_table_lookup(process->pool.tracker->sites, GSIZE_TO_POINTER(job));
  return stack_store_get(process->tracker->stacks, GPOINTER_TO_UINT(stack));
}

static void follow_growth(struct growth *growth, const struct pool_summary_event *summary) {
  if (summary->depth <= summary->size || summary->depth < growth->peak - growth->peak / 10) {
    *growth = (struct growth){summary->end, summary->depth, summary->depth, 0};
  } else if (summary->depth > growth->peak) {
    growth->since = growth->since ? growth->since : summary->begin;
    growth->peak = summary->depth;
    growth->rises++;
  }
}

static void take_pool_summary(struct process *process, const struct pool_summary_event *summary) {
  struct pool *pool = &process->pool;
  pool->size = MIN(summary->size, POOL_SIZE_MAX);
  g_array_set_size(pool->tracker->open_jobs, 0);
  if (!window_holds(process, summary->begin, summary->end))
    return;
  pool->max_depth = MAX(pool->max_depth, MAX(summary->max_depth, summary->depth));
  pool->depth = summary->depth;
  follow_growth(&pool->tracker->growth, summary);
}

static void take_job_summary(struct process *process, const struct job_summary_event *summary) {
  if (!window_holds(process, summary->begin, summary->end))
    return;
  struct job_kind *kind = kind_numbered(&process->pool, summary->kind);
  kind->jobs += summary->submitted;
  kind->cancelled += summary->cancelled;
  kind->worked += (double)summary->worked;
}

static void take_times(struct process *process, const struct job_times_event *times) {
  double length = time_between(times->begin, times->end);
  double weight = times->was_held && length > 0
                      ? window_overlap(process, times->begin, times->end) / length
                      : window_holds(process, times->begin, times->end);
  if (weight <= 0)
    return;
  struct job_kind *kind = kind_numbered(&process->pool, times->kind);
  distribution_add_encoded(&kind->waits, times->waits, weight, 0);
  distribution_add_encoded(&kind->runs, times->runs, weight, (double)times->worked);
  distribution_add_encoded(&kind->deliveries, times->deliveries, weight, 0);
}

bool pool_has_times_already(struct process *process, const struct event *event) {
  const struct job_times_event *times = &event->as.job_times;
  bool is_recent = event->id == EVENT_recent_job_times;
  if (!is_recent && !(event->id == EVENT_job_times && times->was_held))
    return false;
  struct held_times_seen *seen = &process->pool.tracker->held[times->kind % KIND_NUMBERS];
  *(is_recent ? &seen->recent_until : &seen->sums_until) = times->end;
  return is_recent ? times->end <= seen->sums_until : times->begin < seen->recent_until;
}

static struct job job_of(const struct job_event *event) {
  const uint64_t longest = (uint64_t)1e17; // more is a damaged number
  return (struct job){.id = event->job,
                      .queued = MIN(event->queued, 10 * longest),
                      .wait = (float)MIN(event->wait, longest),
                      .run = (float)MIN(event->run, longest),
                      .delivery = (float)MIN(event->delivery, longest),
                      .cpu = (float)event->cpu,
                      .kind = event->kind % KIND_NUMBERS,
                      .never_slept = event->never_slept,
                      .worker = event->worker,
                      .state = MIN(event->state, JOB_CANCELLED)};
}

static int compare_arrivals(const void *a, const void *b) {
  const struct job *first = a;
  const struct job *second = b;
  return (first->id > second->id) - (first->id < second->id);
}

// Keeps the jobs that led up to the worst wait, and the newest, which may lead up to a worse one.
static void drop_slow_jobs(struct pool *pool, guint kept) {
  GArray *jobs = pool->slow_jobs;
  g_array_sort(jobs, compare_arrivals);
  guint worst = 0;
  for (guint i = 0; i < jobs->len; i++)
    if (g_array_index(jobs, struct job, i).wait > g_array_index(jobs, struct job, worst).wait)
      worst = i;
  if (worst + 1 + kept < jobs->len)
    g_array_remove_range(jobs, worst + 1, jobs->len - kept - worst - 1);
  if (worst > kept)
    g_array_remove_range(jobs, 0, worst - kept);
  pool->dropped_slow_jobs = true;
}

// Only a job that may be shown keeps its path: a long run can have millions of different ones.
static void add_slow_job(struct process *process, struct job job, const char *subject) {
  struct pool *pool = &process->pool;
  uint64_t end = job.queued + (uint64_t)(job.wait + job.run);
  if (window_overlap(process, job.queued, end + 1) <= 0)
    return;
  struct job_kind *kind = kind_numbered(pool, job.kind);
  float *longest_wait = &pool->tracker->longest_waits[job.kind];
  if (!job.subject && (job.wait >= *longest_wait || job.run > kind->slowest.run))
    job.subject = intern_subject(process, subject);
  *longest_wait = MAX(*longest_wait, job.wait);
  if (job.run > kind->slowest.run)
    kind->slowest = job;
  // The first few processes may have many. A fleet must fit in memory too.
  size_t *in_model = &process->model->tracker->slow_jobs;
  guint limit = *in_model <= SLOW_JOBS_MAX ? SLOW_JOBS_MAX : SLOW_JOBS_MAX / 32;
  *in_model -= pool->slow_jobs->len;
  if (pool->slow_jobs->len >= limit)
    drop_slow_jobs(pool, limit / 4);
  *in_model += pool->slow_jobs->len + 1;
  g_array_append_val(pool->slow_jobs, job);
}

static void take_open_job(struct process *process, const struct job_event *event) {
  struct pool *pool = &process->pool;
  struct job job = job_of(event);
  job.subject = intern_subject(process, event->subject);
  if (pool->tracker->open_jobs->len < OPEN_JOBS_MAX)
    g_array_append_val(pool->tracker->open_jobs, job);
}

void pool_take(struct process *process, const struct event *event) {
  struct pool *pool = &process->pool;
  if (event->id == EVENT_job_kind) {
    pool->tracker->names[event->as.job_kind.kind % KIND_NUMBERS] = kind_name(&event->as.job_kind);
    kind_numbered(pool, event->as.job_kind.kind)->is_dns = event->as.job_kind.family == FAMILY_DNS;
  } else if (event->id == EVENT_pool_summary) {
    take_pool_summary(process, &event->as.pool_summary);
  } else if (event->id == EVENT_job_summary) {
    take_job_summary(process, &event->as.job_summary);
  } else if (event->id == EVENT_job_times || event->id == EVENT_recent_job_times) {
    take_times(process, &event->as.job_times);
  } else if (event->id == EVENT_job) {
    add_slow_job(process, job_of(&event->as.job), event->as.job.subject);
  } else if (event->id == EVENT_open_job) {
    take_open_job(process, &event->as.job);
  } else if (event->id == EVENT_job_site && g_hash_table_size(pool->tracker->sites) < SITES_MAX) {
    g_hash_table_insert(pool->tracker->sites, GSIZE_TO_POINTER(event->as.job_site.job),
                        GUINT_TO_POINTER(event->as.job_site.stack));
  }
}

// An open job has lasted to the end of the trace, and its times so far count like any others.
static void close_open_job(struct process *process, struct job job) {
  struct pool *pool = &process->pool;
  struct job_kind *kind = kind_numbered(pool, job.kind);
  float age = (float)time_between(job.queued, process->end);
  if (job.state == JOB_QUEUED)
    job.wait = age;
  else if (job.state == JOB_RUNNING)
    job.run = MAX(0, age - job.wait);
  add_slow_job(process, job, NULL);
  if (!window_holds(process, process->end, process->end))
    return;
  distribution_add(&kind->waits, job.wait);
  if (job.state == JOB_FINISHED) {
    distribution_add(&kind->runs, job.run);
    kind->worked += job.run;
  } else {
    g_array_append_val(pool->unfinished, job);
  }
}

static void merge_kind(struct job_kind *into, const struct job_kind *from) {
  into->is_dns |= from->is_dns;
  into->jobs += from->jobs;
  into->cancelled += from->cancelled;
  into->worked += from->worked;
  distribution_merge(&into->waits, &from->waits);
  distribution_merge(&into->runs, &from->runs);
  distribution_merge(&into->deliveries, &from->deliveries);
  if (from->slowest.run > into->slowest.run)
    into->slowest = from->slowest;
}

static int compare_kinds(const void *a, const void *b) {
  const struct job_kind *first = *(struct job_kind *const *)a;
  const struct job_kind *second = *(struct job_kind *const *)b;
  int order = descending(first->worked, second->worked);
  return order ? order : strcmp(first->name, second->name);
}

static guint index_of_name(const GPtrArray *kinds, const char *name) {
  guint index = 0;
  while (index < kinds->len && ((struct job_kind *)kinds->pdata[index])->name != name)
    index++;
  return index;
}

// Several of the trace's kinds may share a name, as the callbacks of one addon do.
static void join_kinds(struct pool *pool) {
  for (uint32_t number = 0; number < KIND_NUMBERS; number++) {
    const struct job_kind *kind = pool->tracker->kinds[number];
    if (!kind || (!kind->jobs && !kind->waits.count && !pool->tracker->longest_waits[number] &&
                  !kind->slowest.id))
      continue;
    const char *name = pool_kind_name(pool, number);
    guint index = index_of_name(pool->kinds, name);
    if (index == pool->kinds->len)
      g_ptr_array_add(pool->kinds, g_memdup2(&(struct job_kind){.name = name}, sizeof *kind));
    merge_kind(pool->kinds->pdata[index], kind);
  }
  g_ptr_array_sort(pool->kinds, compare_kinds);
}

static void renumber(const struct pool *pool, GArray *jobs) {
  guint indices[KIND_NUMBERS];
  for (uint32_t number = 0; number < KIND_NUMBERS; number++)
    indices[number] = index_of_name(pool->kinds, pool_kind_name(pool, number));
  g_array_sort(jobs, compare_arrivals);
  guint kept = 0;
  uint64_t previous = 0;
  FOR_EACH_VALUE (struct job, job, jobs) {
    job->kind = indices[job->kind];
    // A job that was delivered as the last list of open ones was made is in both.
    if (job->kind < pool->kinds->len && (kept == 0 || job->id != previous))
      g_array_index(jobs, struct job, kept++) = *job;
    previous = job->id;
  }
  g_array_set_size(jobs, kept);
}

static void judge_ending(struct process *process) {
  struct pool *pool = &process->pool;
  bool has_long_runner = false;
  bool has_queued = false;
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    has_long_runner |= job->state == JOB_RUNNING && job->run >= STUCK_RUN;
    has_queued |= job->state == JOB_QUEUED && job->wait >= STARVED_WAIT;
  }
  pool->is_stuck = has_long_runner && has_queued;
  const struct growth *growth = &pool->tracker->growth;
  if (growth->rises >= 5 && pool->depth >= 2 * growth->first_depth + pool->size)
    pool->growing_for = time_between(growth->since, MIN(process->end, process->tracker->to));
}

void pool_finish(struct process *process) {
  struct pool *pool = &process->pool;
  FOR_EACH_VALUE (const struct job, job, pool->tracker->open_jobs) {
    close_open_job(process, *job);
  }
  join_kinds(pool);
  renumber(pool, pool->slow_jobs);
  renumber(pool, pool->unfinished);
  judge_ending(process);
  starvation_find(process, STARVED_WAIT, pool->starved);
  if (pool->starved->len && !process_lacks(process, "earlier jobs"))
    replay_what_if(process);
  else if (!pool->starved->len && severity_of_percentile(pool_wait(pool, 0.99)))
    starvation_find(process, 10 * MS, pool->delayed);
}

#include "analyze/pool.h"

#include "analyze/kind_names.h"
#include "analyze/pool_size.h"
#include "analyze/stacks.h"

enum { OPEN_JOBS_MAX = 4096, SITES_MAX = 1 << 18, SUBJECTS_ROOM = 1 << 20 };
enum { FOLLOWED_SITES_MAX = 1 << 14 }; // a follower then starts over

struct growth {
  uint64_t since;
  unsigned first_depth;
  unsigned peak;
  unsigned rises;
};

struct kind_tracker {
  const char *name;
  bool is_dns;
  float longest_wait, longest_run;
  uint64_t recent_until, sums_until; // of the held times that were seen
};

struct pool_tracker {
  GArray *kinds; // of kind_tracker, by number
  unsigned depth;
  unsigned asked_size;
  GArray *open_jobs;
  GHashTable *sites;    // job to stack number
  GHashTable *requests; // of those jobs
  struct growth growth;
};

struct pool_tracker *pool_tracker_new(void) {
  struct pool_tracker *pool = g_new0(struct pool_tracker, 1);
  pool->kinds = g_array_new(false, true, sizeof(struct kind_tracker));
  pool->open_jobs = g_array_new(false, false, sizeof(struct job));
  pool->sites = g_hash_table_new(NULL, NULL);
  pool->requests = g_hash_table_new(NULL, NULL);
  return pool;
}

void pool_tracker_free(struct pool_tracker *pool) {
  g_array_unref(pool->kinds);
  g_array_unref(pool->open_jobs);
  g_hash_table_unref(pool->sites);
  g_hash_table_unref(pool->requests);
  g_free(pool);
}

static struct kind_tracker *tracker_of(const struct process *process, uint32_t number) {
  GArray *kinds = process->tracker->pool->kinds;
  g_array_set_size(kinds, MAX(kinds->len, number % JOB_KIND_MAX + 1));
  return &g_array_index(kinds, struct kind_tracker, number % JOB_KIND_MAX);
}

static struct job_kind *kind_of(const struct process *process, uint32_t number) {
  return kinds_numbered(process->tracker->slice->pool.kinds, number);
}

const char *process_kind_name(const struct process *process, uint32_t number) {
  const char *name = tracker_of(process, number)->name;
  return name ? name : text_intern("unknown");
}

bool process_kind_is_dns(const struct process *process, uint32_t number) {
  return tracker_of(process, number)->is_dns;
}

const struct stack *process_job_site(const struct process *process, uint64_t job) {
  void *stack = g_hash_table_lookup(process->tracker->pool->sites, GSIZE_TO_POINTER(job));
  return stack_store_get(process->tracker->stacks, GPOINTER_TO_UINT(stack));
}

const struct request *process_job_request(const struct process *process, uint64_t job) {
  return g_hash_table_lookup(process->tracker->pool->requests, GSIZE_TO_POINTER(job));
}

unsigned process_asked_pool_size(const struct process *process) {
  return process->tracker->pool->asked_size;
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
  struct pool_tracker *pool = process->tracker->pool;
  unsigned *max_depth = &process->tracker->slice->pool.max_depth;
  process->pool_size = MIN(summary->size, POOL_SIZE_MAX);
  pool->asked_size = MIN(summary->asked_size, POOL_SIZE_MAX);
  g_array_set_size(pool->open_jobs, 0);
  if (!window_holds(process, summary->begin, summary->end))
    return;
  *max_depth = MAX(*max_depth, MAX(summary->max_depth, summary->depth));
  pool->depth = summary->depth;
  follow_growth(&pool->growth, summary);
}

static void take_times(struct process *process, const struct job_times_event *times) {
  double length = time_between(times->begin, times->end);
  double share = times->was_held && length > 0
                     ? window_overlap(process, times->begin, times->end) / length
                     : window_holds(process, times->begin, times->end);
  if (share > 0)
    job_kind_add_times(kind_of(process, times->kind), times, share);
}

bool pool_has_times_already(struct process *process, const struct event *event) {
  const struct job_times_event *times = &event->as.job_times;
  bool is_recent = event->id == EVENT_recent_job_times;
  if (!is_recent && !(event->id == EVENT_job_times && times->was_held))
    return false;
  struct kind_tracker *seen = tracker_of(process, times->kind);
  *(is_recent ? &seen->recent_until : &seen->sums_until) = times->end;
  return is_recent ? times->end <= seen->sums_until : times->begin < seen->recent_until;
}

void pool_make_unknown(struct process *process) {
  for (uint32_t number = 0; number < process->tracker->pool->kinds->len; number++) {
    struct job_kind *kind = tracker_of(process, number)->name ? kind_of(process, number) : NULL;
    if (kind)
      kind->jobs = kind->cancelled = kind->waits.count = kind->runs.count = kind->deliveries.count =
          NAN;
  }
}

static struct job job_of(const struct job_event *event) {
  const uint64_t longest = (uint64_t)LONGEST_DURATION;
  return (struct job){.id = event->job,
                      .queued = MIN(event->queued, 10 * longest),
                      .wait = (float)MIN(event->wait, longest),
                      .run = (float)MIN(event->run, longest),
                      .delivery = (float)MIN(event->delivery, longest),
                      .cpu = (float)event->cpu,
                      .kind = event->kind % JOB_KIND_MAX,
                      .never_slept = event->never_slept,
                      .worker = event->worker,
                      .state = MIN(event->state, JOB_CANCELLED)};
}

// A long run can have millions of different paths. Once they fill their room, only a job that sets
// a record keeps a new one.
static const char *subject_of(const struct process *process, const char *subject, bool is_record) {
  struct analyzer_tracker *all = process->tracker->analyzer->tracker;
  const char *kept = *subject ? g_hash_table_lookup(all->subjects, subject) : NULL;
  if (kept || (!is_record && all->subjects_size > SUBJECTS_ROOM))
    return kept;
  if ((kept = intern_subject(process, subject)) && g_hash_table_add(all->subjects, (void *)kept))
    all->subjects_size += strlen(kept) + 64;
  return kept;
}

static void add_slow_job(struct process *process, struct job job, const char *subject) {
  if (window_overlap(process, job.queued, job.queued + (uint64_t)(job.wait + job.run) + 1) <= 0)
    return;
  struct kind_tracker *seen = tracker_of(process, job.kind);
  if (!job.subject)
    job.subject =
        subject_of(process, subject, job.wait > seen->longest_wait || job.run > seen->longest_run);
  seen->longest_wait = MAX(seen->longest_wait, job.wait);
  seen->longest_run = MAX(seen->longest_run, job.run);
  job_kind_keep_slowest(kind_of(process, job.kind), &job);
  g_array_append_val(process->tracker->slice->pool.slow_jobs, job);
}

static void take_open_job(struct process *process, const struct job_event *event) {
  struct job job = job_of(event);
  job.subject = intern_subject(process, event->subject);
  if (process->tracker->pool->open_jobs->len < OPEN_JOBS_MAX)
    g_array_append_val(process->tracker->pool->open_jobs, job);
}

static void take_site(struct process *process, const struct job_site_event *site) {
  struct pool_tracker *pool = process->tracker->pool;
  if (options_of(process)->follow_for && g_hash_table_size(pool->sites) >= FOLLOWED_SITES_MAX) {
    g_hash_table_remove_all(pool->sites);
    g_hash_table_remove_all(pool->requests);
  }
  if (g_hash_table_size(pool->sites) >= SITES_MAX)
    return;
  g_hash_table_insert(pool->sites, GSIZE_TO_POINTER(site->job), GUINT_TO_POINTER(site->stack));
  if (*site->method)
    g_hash_table_insert(pool->requests, GSIZE_TO_POINTER(site->job),
                        (void *)request_intern(site->method, site->route, ""));
}

void pool_take(struct process *process, const struct event *event) {
  const struct job_summary_event *summary = &event->as.job_summary;
  if (event->id == EVENT_job_kind) {
    struct kind_tracker *kind = tracker_of(process, event->as.job_kind.kind);
    kind->name = kind_name(&event->as.job_kind);
    kind->is_dns = event->as.job_kind.family == FAMILY_DNS;
  } else if (event->id == EVENT_pool_summary) {
    take_pool_summary(process, &event->as.pool_summary);
  } else if (event->id == EVENT_job_summary &&
             window_holds(process, summary->begin, summary->end)) {
    job_kind_add_counts(kind_of(process, summary->kind), summary);
  } else if (event->id == EVENT_job_times || event->id == EVENT_recent_job_times) {
    take_times(process, &event->as.job_times);
  } else if (event->id == EVENT_job) {
    add_slow_job(process, job_of(&event->as.job), event->as.job.subject);
  } else if (event->id == EVENT_open_job) {
    take_open_job(process, &event->as.job);
  } else if (event->id == EVENT_job_site) {
    take_site(process, &event->as.job_site);
  }
}

// An open job has lasted until the latest heartbeat, asleep or awake as it was when it was listed.
static struct job aged(const struct process *process, struct job job) {
  float age = (float)time_between(job.queued, process->end);
  bool is_awake = job.state == JOB_RUNNING && job.cpu >= job.run;
  if (job.state == JOB_QUEUED)
    job.wait = age;
  else if (job.state == JOB_RUNNING)
    job.run = MAX(0, age - job.wait);
  job.cpu = is_awake ? job.run : job.cpu;
  return job;
}

void pool_peek(const struct process *process, struct slice *slice) {
  const struct pool_tracker *pool = process->tracker->pool;
  slice->pool.depth = pool->depth;
  if (pool->growth.rises >= 5 && pool->depth >= 2 * pool->growth.first_depth + process->pool_size)
    slice->pool.growing_for = time_between(pool->growth.since, MIN(process->end, process->to));
  FOR_EACH_VALUE (const struct job, job, pool->open_jobs) {
    if (job->state != JOB_FINISHED && window_holds(process, process->end, process->end))
      g_array_append_vals(slice->pool.unfinished, (struct job[]){aged(process, *job)}, 1);
  }
}

void pool_finish(struct process *process, struct slice *slice) {
  pool_peek(process, slice);
  FOR_EACH_VALUE (const struct job, open, process->tracker->pool->open_jobs) {
    struct job job = aged(process, *open);
    struct job_kind *kind = kind_of(process, job.kind);
    add_slow_job(process, job, "");
    if (!window_holds(process, process->end, process->end))
      continue;
    distribution_add(&kind->waits, job.wait);
    if (job.state == JOB_FINISHED) {
      distribution_add(&kind->runs, job.run);
      kind->worked += job.run;
    }
  }
}

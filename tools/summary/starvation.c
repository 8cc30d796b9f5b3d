#include "summary/starvation.h"

#include "analyze/blame.h"

// A job that is too quick to be an event can hold a worker unseen for this long.
#define UNSEEN_JOB_MAX (2.0 * SLOW_JOB_NS)
// Between two jobs a worker has its own work to do, which takes far less than this.
#define HANDOVER_MAX MS

enum step_type { STEP_QUEUE, STEP_START, STEP_END };

struct step {
  uint64_t time;
  uint32_t job;
  enum step_type type;
};

// Running totals of time. A job's part of each is the difference between two of its steps.
struct clocks {
  double starving; // while a victim waited
  double capped;   // while look-ups were at their limit, and a worker was free
  double slowed;   // while every worker computed, on less CPU than the process has
  double unwoken;  // while a worker was free, and nothing in the pool moved
  double worked[]; // by kind, while a victim waited
};

struct kind_sweep {
  int running;
  double longest_wait;
  double held[2]; // by its jobs without a sampled site, and by those with one
  double longest_run[2];
  GArray *sites, *requests; // of the holders
  struct {
    struct starvation *group;
    GArray *sites;
  } victims[REASON_COUNT];
};

struct sweep {
  struct pool *pool;
  double threshold;
  bool excuse;
  struct clocks *now;
  GHashTable *since; // a job that waits or runs, to the clocks at its last step
  struct kind_sweep *kinds;
  double *held; // by the victims' kind and reason, and the holders' kind
  int victims, running, looking_up, computing;
  double cpus; // that the computing jobs were given
};

static bool ran(const struct job *job) {
  return job->state != JOB_QUEUED && job->state != JOB_CANCELLED;
}

static bool is_victim(const struct sweep *sweep, const struct job *job) {
  return job_waited_in_window(sweep->pool->process, job, sweep->threshold);
}

static bool is_dns(const struct sweep *sweep, const struct job *job) {
  return pool_kind_of(sweep->pool, job)->is_dns;
}

static double *held_behind(const struct sweep *sweep, size_t kind, enum starvation_reason reason) {
  return &sweep->held[(kind * REASON_COUNT + reason) * sweep->pool->kinds->len];
}

static int compare_steps(const void *a, const void *b) {
  const struct step *first = a;
  const struct step *second = b;
  if (first->time != second->time)
    return first->time < second->time ? -1 : 1;
  return (int)first->type - (int)second->type;
}

static GArray *list_steps(const struct sweep *sweep) {
  GArray *steps = g_array_new(false, false, sizeof(struct step));
  for (uint32_t i = 0; i < sweep->pool->slow_jobs->len; i++) {
    const struct job *job = &g_array_index(sweep->pool->slow_jobs, struct job, i);
    uint64_t start = job->queued + (uint64_t)job->wait;
    struct step three[] = {{job->queued, i, STEP_QUEUE},
                           {start, i, STEP_START},
                           {start + (uint64_t)job->run, i, STEP_END}};
    bool is_followed = sweep->excuse || is_victim(sweep, job);
    g_array_append_vals(steps, three + !is_followed, is_followed + 1 + ran(job));
  }
  g_array_sort(steps, compare_steps);
  return steps;
}

// Workers that outnumber the cores slow each other on any machine, and that is not excused.
static void pass_time(struct sweep *sweep, double elapsed) {
  int size = (int)sweep->pool->size;
  double entitled = MIN(size, sweep->pool->process->cores);
  struct clocks *now = sweep->now;
  if (sweep->looking_up >= (int)dns_worker_limit(size) && sweep->running < size)
    now->capped += elapsed;
  if (sweep->running < size && elapsed >= HANDOVER_MAX)
    now->unwoken += elapsed;
  else if (sweep->computing >= size && entitled > 0)
    now->slowed += elapsed * CLAMP(1 - sweep->cpus / entitled, 0, 1);
  now->starving += sweep->victims ? elapsed : 0;
  for (size_t kind = 0; sweep->victims && kind < sweep->pool->kinds->len; kind++)
    now->worked[kind] += sweep->kinds[kind].running * elapsed;
}

static void note_clocks(struct sweep *sweep, const struct job *job, size_t kind_count) {
  g_hash_table_insert(sweep->since, (void *)job,
                      g_memdup2(sweep->now, sizeof(struct clocks) + kind_count * sizeof(double)));
}

static void add_held(double *held, const struct sweep *sweep, const struct clocks *at, int sign) {
  for (size_t kind = 0; kind < sweep->pool->kinds->len; kind++)
    held[kind] += sign * at->worked[kind];
}

// Only a look-up can have either reason, and must remember what the kinds had worked until then.
static void queue_job(struct sweep *sweep, const struct job *job) {
  bool is_waiting_long = is_victim(sweep, job);
  sweep->victims += is_waiting_long;
  note_clocks(sweep, job, is_waiting_long && is_dns(sweep, job) ? sweep->pool->kinds->len : 0);
  if (is_waiting_long && !is_dns(sweep, job))
    add_held(held_behind(sweep, job->kind, REASON_WORKERS_BUSY), sweep, sweep->now, -1);
}

static void add_request(GArray *requests, const struct sweep *sweep, const struct job *job,
                        double time) {
  if (process_job_site(sweep->pool->process, job->id))
    requests_add(requests, process_job_request(sweep->pool->process, job->id), time, 1);
}

static struct starvation *group_of(struct sweep *sweep, size_t kind,
                                   enum starvation_reason reason) {
  struct starvation **group = &sweep->kinds[kind].victims[reason].group;
  if (!*group) {
    *group = g_new(struct starvation, 1);
    **group =
        (struct starvation){sweep->pool->kinds->pdata[kind], reason, .requests = requests_new(),
                            .behind = g_array_new(false, false, sizeof(struct holder))};
    sweep->kinds[kind].victims[reason].sites = profile_new();
  }
  return *group;
}

// A worker whose job is missing from the list would look free too.
static bool had_free_worker(const struct sweep *sweep, const struct job *job,
                            const struct clocks *queued) {
  const struct process *process = sweep->pool->process;
  bool has_every_job = !sweep->pool->dropped_slow_jobs && !process->lost &&
                       job->queued >= MAX(process->from, process->detail_since) &&
                       !process_lacks(process, FIGURE_POOL | FIGURE_HOLDERS);
  return has_every_job && !is_dns(sweep, job) &&
         sweep->now->unwoken - queued->unwoken > job->wait / 2;
}

// A look-up was held by the cap if that held for most of its wait.
static void add_victim(struct sweep *sweep, const struct job *job, const struct clocks *queued) {
  bool was_capped = is_dns(sweep, job) && sweep->now->capped - queued->capped > job->wait / 2;
  enum starvation_reason reason = was_capped ? REASON_SLOW_IO_CAP : REASON_WORKERS_BUSY;
  struct starvation *group = group_of(sweep, job->kind, reason);
  sweep->victims--;
  add_held(held_behind(sweep, job->kind, reason), sweep, sweep->now, 1);
  if (is_dns(sweep, job))
    add_held(held_behind(sweep, job->kind, reason), sweep, queued, -1);
  group->count++;
  group->beside_free_worker += had_free_worker(sweep, job, queued);
  group->total_wait += job->wait;
  add_request(group->requests, sweep, job, job->wait);
  if (job->wait > group->worst.wait)
    group->worst = *job;
  profile_add(sweep->kinds[job->kind].victims[reason].sites,
              process_job_site(sweep->pool->process, job->id), job->wait);
}

static void add_own_wait(struct sweep *sweep, const struct job *job, double excused) {
  struct own_wait *longest = &sweep->pool->own_waits[job->kind];
  if (job->state == JOB_CANCELLED)
    return;
  sweep->kinds[job->kind].longest_wait = MAX(sweep->kinds[job->kind].longest_wait, job->wait);
  if (job->wait - excused > longest->length)
    *longest = (struct own_wait){.length = job->wait - excused, .job = job};
}

static void occupy(struct sweep *sweep, const struct job *job, int sign) {
  sweep->running += sign;
  sweep->kinds[job->kind].running += sign;
  sweep->looking_up += is_dns(sweep, job) ? sign : 0;
  if (job->never_slept && job->cpu >= 0 && job->run > 0) {
    sweep->computing += sign;
    sweep->cpus += sign * (double)job->cpu / job->run;
  }
}

// A look-up can wait beside a free worker by libuv's own rule.
static double excuse_for(const struct sweep *sweep, const struct job *job,
                         const struct clocks *queued) {
  double unwoken = MAX(0, sweep->now->unwoken - queued->unwoken - UNSEEN_JOB_MAX);
  return sweep->now->slowed - queued->slowed + (is_dns(sweep, job) ? 0 : unwoken);
}

static void start_job(struct sweep *sweep, const struct job *job) {
  const struct clocks *queued = g_hash_table_lookup(sweep->since, job);
  if (is_victim(sweep, job))
    add_victim(sweep, job, queued);
  add_own_wait(sweep, job, sweep->excuse ? excuse_for(sweep, job, queued) : 0);
  note_clocks(sweep, job, 0);
  if (ran(job))
    occupy(sweep, job, 1);
}

static void end_job(struct sweep *sweep, const struct job *job) {
  const struct clocks *started = g_hash_table_lookup(sweep->since, job);
  double held = sweep->now->starving - started->starving;
  g_hash_table_remove(sweep->since, job);
  occupy(sweep, job, -1);
  if (held <= 0)
    return;
  const struct stack *site = process_job_site(sweep->pool->process, job->id);
  struct kind_sweep *kind = &sweep->kinds[job->kind];
  kind->held[site != NULL] += held;
  kind->longest_run[site != NULL] = MAX(kind->longest_run[site != NULL], job->run);
  profile_add(kind->sites, site, held);
  add_request(kind->requests, sweep, job, held);
}

static void run_sweep(struct sweep *sweep) {
  static void (*const take[])(struct sweep *, const struct job *) = {queue_job, start_job, end_job};
  g_autoptr(GArray) steps = list_steps(sweep);
  FOR_EACH_VALUE (const struct step, step, steps) {
    if (step > (const struct step *)steps->data)
      pass_time(sweep, time_between(step[-1].time, step->time));
    take[step->type](sweep, &g_array_index(sweep->pool->slow_jobs, struct job, step->job));
  }
}

// Sampled jobs speak for the others of their kind only if they are like them.
static bool sites_speak_for_all(const struct kind_sweep *kind) {
  return kind->held[false] <= kind->held[true] ||
         kind->longest_run[false] <= 3 * kind->longest_run[true];
}

static int compare_holders(const void *a, const void *b) {
  return descending(((const struct holder *)a)->share, ((const struct holder *)b)->share);
}

static void list_holders(const struct sweep *sweep, struct starvation *group, const double *held) {
  const struct pool *pool = sweep->pool;
  double total = 0;
  for (size_t kind = 0; kind < pool->kinds->len; kind++)
    total += held[kind];
  // Jobs from before an attach held workers unseen, and their part must not be laid to others.
  if (process_lacks(pool->process, FIGURE_HOLDERS))
    total = MAX(total, pool->size * group->total_wait);
  for (size_t kind = 0; kind < pool->kinds->len; kind++) {
    if (held[kind] < MAX(1, total / 1000))
      continue;
    struct holder holder = {pool->kinds->pdata[kind], MIN(1, held[kind] / total),
                            .requests = requests_new()};
    if (sites_speak_for_all(&sweep->kinds[kind])) {
      holder.site = blame_profile(sweep->kinds[kind].sites, 0);
      requests_merge(holder.requests, sweep->kinds[kind].requests);
    }
    g_array_append_val(group->behind, holder);
  }
  g_array_sort(group->behind, compare_holders);
}

// The totals still show a wait whose own event was lost, or dropped to save space.
static void add_unexplained(struct sweep *sweep, size_t index) {
  double longest = ((const struct job_kind *)sweep->pool->kinds->pdata[index])->waits.max;
  struct starvation *worst = sweep->kinds[index].victims[REASON_WORKERS_BUSY].group;
  struct starvation *capped = sweep->kinds[index].victims[REASON_SLOW_IO_CAP].group;
  worst = !worst || (capped && capped->worst.wait > worst->worst.wait) ? capped : worst;
  if (longest < sweep->threshold || (worst && worst->worst.wait > longest * 0.99))
    return;
  worst = worst ? worst : group_of(sweep, index, REASON_WORKERS_BUSY);
  worst->count = MAX(worst->count, 1);
  worst->beside_free_worker = 0;
  worst->worst = (struct job){.wait = (float)longest, .kind = index, .state = JOB_DELIVERED};
}

// The totals have the last word on how long the longest wait was, and the events explain it.
static void settle_own_wait(struct own_wait *wait, double wall, double longest_event) {
  if (!(longest_event >= wall * 0.99)) {
    *wait = (struct own_wait){.length = wall};
    return;
  }
  double own = wait->length + MAX(0, wall - longest_event);
  wait->length = MIN(wall, MAX(own, UNSEEN_JOB_MAX / 2));
  wait->excused = wall - wait->length;
}

static void finish_kind(struct sweep *sweep, size_t index) {
  struct kind_sweep *kind = &sweep->kinds[index];
  const struct job_kind *totals = sweep->pool->kinds->pdata[index];
  settle_own_wait(&sweep->pool->own_waits[index], distribution_percentile(&totals->waits, 1),
                  kind->longest_wait);
  add_unexplained(sweep, index);
  for (enum starvation_reason reason = 0; reason < REASON_COUNT; reason++) {
    struct starvation *group = kind->victims[reason].group;
    if (!group)
      continue;
    list_holders(sweep, group, held_behind(sweep, index, reason));
    group->site = blame_profile(kind->victims[reason].sites, 0);
    g_array_unref(kind->victims[reason].sites);
    g_ptr_array_add(sweep->pool->victims, group);
  }
}

static int compare_starvations(const void *a, const void *b) {
  return descending((*(struct starvation *const *)a)->worst.wait,
                    (*(struct starvation *const *)b)->worst.wait);
}

void starvation_find(struct pool *pool, double threshold, bool excuse) {
  size_t count = pool->kinds->len;
  g_autofree struct clocks *now = g_malloc0(sizeof *now + count * sizeof *now->worked);
  g_autoptr(GHashTable) since = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autofree struct kind_sweep *kinds = g_new0(struct kind_sweep, count);
  g_autofree double *held = g_malloc0_n(count * REASON_COUNT, count * sizeof *held);
  struct sweep sweep = {pool, threshold, excuse, now, since, kinds, .held = held};
  pool->own_waits = g_new0(struct own_wait, count);
  for (size_t kind = 0; kind < count; kind++) {
    kinds[kind].sites = profile_new();
    kinds[kind].requests = requests_new();
  }
  run_sweep(&sweep);
  for (size_t kind = 0; kind < count; kind++)
    finish_kind(&sweep, kind);
  for (size_t kind = 0; kind < count; kind++) {
    g_array_unref(kinds[kind].sites);
    g_array_unref(kinds[kind].requests);
  }
  g_ptr_array_sort(pool->victims, compare_starvations);
}

void starvation_free(struct starvation *starvation) {
  FOR_EACH_VALUE (struct holder, holder, starvation->behind) {
    g_array_unref(holder->requests);
  }
  g_array_unref(starvation->requests);
  g_array_unref(starvation->behind);
  g_free(starvation);
}

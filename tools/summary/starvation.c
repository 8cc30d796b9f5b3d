#include "summary/starvation.h"

#include "analyze/blame.h"
#include "summary/measures.h"
#include "analyze/pool.h"

// Both passes sweep over the instants at which a job is queued, starts or ends.
enum step_type { STEP_QUEUE, STEP_START, STEP_END };

struct step {
  uint64_t time;
  uint32_t job;
  enum step_type type;
};

// Of one kind's holders, those without a sampled site and those with one.
struct sampling {
  double held[2];
  double longest_run[2];
};

struct sweep {
  const struct process *process;
  const struct pool *pool;
  double threshold;
  GArray *steps;
  uint8_t *reasons;           // by job
  struct starvation **groups; // by kind and reason
  double *held;               // by group and kind
  struct sampling *samplings; // by kind
  GArray **victim_sites;      // by group
  GArray **holder_sites;      // by kind
};

static const struct job *job_at(const struct sweep *sweep, uint32_t index) {
  return &g_array_index(sweep->pool->slow_jobs, struct job, index);
}

static bool ran(const struct job *job) {
  return job->state != JOB_QUEUED && job->state != JOB_CANCELLED;
}

static bool is_victim(const struct sweep *sweep, const struct job *job) {
  return job->wait >= sweep->threshold && job->state != JOB_CANCELLED &&
         window_overlap(sweep->process, job->queued, job->queued + (uint64_t)job->wait) > 0;
}

static int compare_steps(const void *a, const void *b) {
  const struct step *first = a;
  const struct step *second = b;
  if (first->time != second->time)
    return first->time < second->time ? -1 : 1;
  return (int)first->type - (int)second->type;
}

static void list_steps(struct sweep *sweep) {
  for (uint32_t i = 0; i < sweep->pool->slow_jobs->len; i++) {
    const struct job *job = job_at(sweep, i);
    uint64_t start = job->queued + (uint64_t)job->wait;
    if (is_victim(sweep, job))
      g_array_append_vals(sweep->steps, &(struct step){job->queued, i, STEP_QUEUE}, 1);
    g_array_append_vals(sweep->steps, &(struct step){start, i, STEP_START}, 1);
    if (ran(job))
      g_array_append_vals(sweep->steps, &(struct step){start + (uint64_t)job->run, i, STEP_END}, 1);
  }
  qsort(sweep->steps->data, sweep->steps->len, sizeof(struct step), compare_steps);
}

// A look-up was held by the cap if, for most of its wait, look-ups were at it and a worker was
// free.
static void find_reasons(struct sweep *sweep) {
  g_autofree double *capped_when_queued = g_new0(double, sweep->pool->slow_jobs->len);
  unsigned running = 0;
  unsigned looking_up = 0;
  double capped = 0;
  uint64_t previous = 0;
  FOR_EACH_VALUE (const struct step, step, sweep->steps) {
    if (looking_up >= dns_worker_limit(sweep->pool->size) && running < sweep->pool->size)
      capped += time_between(previous, step->time);
    previous = step->time;
    const struct job *job = job_at(sweep, step->job);
    bool is_dns = pool_kind_of(sweep->pool, job)->is_dns;
    if (step->type == STEP_QUEUE)
      capped_when_queued[step->job] = capped;
    if (step->type == STEP_START && is_dns &&
        capped - capped_when_queued[step->job] > job->wait / 2)
      sweep->reasons[step->job] = REASON_SLOW_IO_CAP;
    int change = step->type == STEP_END ? -1 : step->type == STEP_START && ran(job);
    running += change;
    looking_up += is_dns ? change : 0;
  }
}

static size_t group_of(const struct sweep *sweep, uint32_t index) {
  return job_at(sweep, index)->kind * REASON_COUNT + sweep->reasons[index];
}

static void add_victim(struct sweep *sweep, uint32_t index) {
  const struct job *job = job_at(sweep, index);
  size_t number = group_of(sweep, index);
  struct starvation *group = sweep->groups[number];
  if (!group) {
    group = sweep->groups[number] = g_new0(struct starvation, 1);
    group->kind = pool_kind_of(sweep->pool, job);
    group->reason = sweep->reasons[index];
    group->behind = g_array_new(false, false, sizeof(struct holder));
    sweep->victim_sites[number] = profile_new();
  }
  group->count++;
  group->total_wait += job->wait;
  if (job->wait > group->worst.wait)
    group->worst = *job;
  profile_add(sweep->victim_sites[number], pool_site_of(sweep->process, job->id), job->wait);
}

static void add_holder(struct sweep *sweep, const struct job *job, double held) {
  const struct stack *site = pool_site_of(sweep->process, job->id);
  struct sampling *sampling = &sweep->samplings[job->kind];
  sampling->held[site != NULL] += held;
  sampling->longest_run[site != NULL] = MAX(sampling->longest_run[site != NULL], job->run);
  profile_add(sweep->holder_sites[job->kind], site, held);
}

// Sampled jobs speak for the others of their kind only if they are like them.
static struct blame site_of_holders(const struct sweep *sweep, size_t kind) {
  const struct sampling *sampling = &sweep->samplings[kind];
  if (sampling->held[false] > sampling->held[true] &&
      sampling->longest_run[false] > 3 * sampling->longest_run[true])
    return (struct blame){0};
  return blame_profile(sweep->holder_sites[kind], 0);
}

// Each kind's running time so far is charged to a group when a victim starts, less the same when
// it was queued. That costs one pass over the kinds per step, however many jobs overlap.
static void find_holders(struct sweep *sweep) {
  size_t kind_count = sweep->pool->kinds->len;
  g_autofree double *worked = g_new0(double, kind_count);
  g_autofree int *running = g_new0(int, kind_count);
  g_autofree double *starving_when_started = g_new0(double, sweep->pool->slow_jobs->len);
  double starving = 0;
  int victims = 0;
  uint64_t previous = 0;
  FOR_EACH_VALUE (const struct step, step, sweep->steps) {
    double elapsed = victims ? time_between(previous, step->time) : 0;
    previous = step->time;
    starving += elapsed;
    for (size_t kind = 0; kind < kind_count; kind++)
      worked[kind] += running[kind] * elapsed;
    const struct job *job = job_at(sweep, step->job);
    if (step->type != STEP_END && is_victim(sweep, job)) {
      int sign = step->type == STEP_QUEUE ? -1 : 1;
      victims -= sign;
      for (size_t kind = 0; kind < kind_count; kind++)
        sweep->held[group_of(sweep, step->job) * kind_count + kind] += sign * worked[kind];
    }
    if (step->type == STEP_QUEUE)
      add_victim(sweep, step->job);
    if (step->type == STEP_START)
      starving_when_started[step->job] = starving;
    if (step->type == STEP_END && starving > starving_when_started[step->job])
      add_holder(sweep, job, starving - starving_when_started[step->job]);
    running[job->kind] += step->type == STEP_END ? -1 : step->type == STEP_START && ran(job);
  }
}

static int compare_holders(const void *a, const void *b) {
  return descending(((const struct holder *)a)->share, ((const struct holder *)b)->share);
}

static void describe_group(const struct sweep *sweep, size_t number) {
  struct starvation *group = sweep->groups[number];
  size_t kind_count = sweep->pool->kinds->len;
  const double *held = &sweep->held[number * kind_count];
  double total = 0;
  for (size_t kind = 0; kind < kind_count; kind++)
    total += held[kind];
  // Jobs from before an attach held workers unseen, and their part must not be laid to others.
  if (process_lacks(sweep->process, "earlier jobs"))
    total = MAX(total, sweep->pool->size * group->total_wait);
  for (size_t kind = 0; kind < kind_count; kind++) {
    if (held[kind] < MAX(1, total / 1000))
      continue;
    struct holder holder = {sweep->pool->kinds->pdata[kind], MIN(1, held[kind] / total),
                            site_of_holders(sweep, kind)};
    g_array_append_val(group->behind, holder);
  }
  g_array_sort(group->behind, compare_holders);
  group->site = blame_profile(sweep->victim_sites[number], 0);
  g_array_unref(sweep->victim_sites[number]);
}

// The totals still show a wait whose own event was lost, or dropped to save space.
static void add_unexplained(const struct sweep *sweep, GPtrArray *out) {
  for (size_t i = 0; i < sweep->pool->kinds->len; i++) {
    const struct job_kind *kind = sweep->pool->kinds->pdata[i];
    struct starvation *const *groups = &sweep->groups[i * REASON_COUNT];
    struct starvation *worst = groups[REASON_WORKERS_BUSY];
    if (!worst ||
        (groups[REASON_SLOW_IO_CAP] && groups[REASON_SLOW_IO_CAP]->worst.wait > worst->worst.wait))
      worst = groups[REASON_SLOW_IO_CAP];
    if (kind->waits.max < sweep->threshold || (worst && worst->worst.wait > kind->waits.max * 0.99))
      continue;
    if (!worst) {
      worst = g_new(struct starvation, 1);
      *worst = (struct starvation){
          .kind = kind, .count = 1, .behind = g_array_new(false, false, sizeof(struct holder))};
      g_ptr_array_add(out, worst);
    }
    worst->worst = (struct job){.wait = (float)kind->waits.max, .kind = i, .state = JOB_DELIVERED};
  }
}

static int compare_starvations(const void *a, const void *b) {
  return descending((*(struct starvation *const *)a)->worst.wait,
                    (*(struct starvation *const *)b)->worst.wait);
}

void starvation_find(const struct process *process, double threshold, GPtrArray *out) {
  const struct pool *pool = &process->pool;
  size_t kind_count = pool->kinds->len;
  size_t group_count = kind_count * REASON_COUNT;
  g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));
  g_autofree uint8_t *reasons = g_new0(uint8_t, pool->slow_jobs->len);
  g_autofree struct starvation **groups = g_new0(struct starvation *, group_count);
  g_autofree double *held = g_new0(double, group_count *kind_count);
  g_autofree struct sampling *samplings = g_new0(struct sampling, kind_count);
  g_autofree GArray **victim_sites = g_new0(GArray *, group_count);
  g_autoptr(GPtrArray) holder_sites = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  for (size_t kind = 0; kind < kind_count; kind++)
    g_ptr_array_add(holder_sites, profile_new());
  struct sweep sweep = {process, pool, threshold, steps,        reasons,
                        groups,  held, samplings, victim_sites, (GArray **)holder_sites->pdata};
  if (pool->slow_jobs->len) {
    list_steps(&sweep);
    find_reasons(&sweep);
    find_holders(&sweep);
  }
  for (size_t number = 0; number < group_count; number++) {
    if (!groups[number])
      continue;
    describe_group(&sweep, number);
    g_ptr_array_add(out, groups[number]);
  }
  add_unexplained(&sweep, out);
  g_ptr_array_sort(out, compare_starvations);
}

void starvation_free(struct starvation *starvation) {
  g_array_unref(starvation->behind);
  g_free(starvation);
}

#include "analyze/slice.h"

enum { STALLS_KEPT = 100 };

static void episode_clear(struct episode *episode) {
  profile_clear(&episode->profile);
  if (episode->blame.stack)
    g_rc_box_release((void *)episode->blame.stack);
}

static void loop_slice_free(void *item) {
  struct loop_slice *part = item;
  activity_clear(&part->activity);
  g_ptr_array_unref(part->stalls);
  for (int i = 0; i < STALL_PHASE_COUNT; i++)
    stall_unref(part->longest_in_phase[i]);
  stall_unref(part->open_stall);
  g_hash_table_unref(part->profile);
  profile_clear(&part->busy);
  episode_clear(&part->overload);
  episode_clear(&part->spin);
  g_rc_box_release(part->loop);
  g_free(part);
}

static void kind_free(void *item) {
  struct job_kind *kind = item;
  distribution_clear(&kind->waits);
  distribution_clear(&kind->runs);
  distribution_clear(&kind->deliveries);
  g_free(kind);
}

GPtrArray *kinds_new(void) {
  return g_ptr_array_new_with_free_func(kind_free);
}

static void moment_clear(void *item) {
  struct moment *moment = item;
  if (moment->kind == MOMENT_JUDGED)
    stall_unref(moment->stall);
  else if (moment->kind == MOMENT_JOB)
    g_free((char *)moment->job.subject);
}

GArray *timeline_new(void) {
  GArray *timeline = g_array_new(false, false, sizeof(struct moment));
  g_array_set_clear_func(timeline, moment_clear);
  return timeline;
}

struct slice *slice_new(const struct process *process) {
  struct slice *slice = g_new(struct slice, 1);
  *slice = (struct slice){.process = process,
                          .begin = UINT64_MAX,
                          .loops = g_ptr_array_new_with_free_func(loop_slice_free),
                          .by_loop = g_hash_table_new(NULL, NULL),
                          .groups = groups_new(),
                          .pool.kinds = kinds_new(),
                          .pool.slow_jobs = g_array_new(false, false, sizeof(struct job)),
                          .pool.unfinished = g_array_new(false, false, sizeof(struct job)),
                          .timeline = timeline_new()};
  return slice;
}

void slice_free(struct slice *slice) {
  g_array_unref(slice->timeline);
  g_array_unref(slice->pool.unfinished);
  g_array_unref(slice->pool.slow_jobs);
  g_ptr_array_unref(slice->pool.kinds);
  g_hash_table_unref(slice->groups);
  g_hash_table_unref(slice->by_loop);
  g_ptr_array_unref(slice->loops);
  g_free(slice);
}

struct loop_slice *slice_loop(struct slice *slice, struct loop *loop) {
  struct loop_slice *part = g_hash_table_lookup(slice->by_loop, loop);
  if (part)
    return part;
  part = g_new0(struct loop_slice, 1);
  part->loop = g_rc_box_acquire(loop);
  part->stalls = g_ptr_array_new_with_free_func((GDestroyNotify)stall_unref);
  part->profile =
      g_hash_table_new_full(NULL, NULL, g_rc_box_release, (GDestroyNotify)g_array_unref);
  g_hash_table_insert(slice->by_loop, loop, part);
  g_ptr_array_add(slice->loops, part);
  return part;
}

struct job_kind *kinds_numbered(GPtrArray *kinds, uint32_t number) {
  FOR_EACH (struct job_kind, kind, kinds) {
    if (kind->number == number % JOB_KIND_MAX)
      return kind;
  }
  struct job_kind *kind = g_new0(struct job_kind, 1);
  kind->number = number % JOB_KIND_MAX;
  g_ptr_array_add(kinds, kind);
  return kind;
}

static bool is_listed_before(const struct stall *a, const struct stall *b) {
  return a->duration > b->duration || (a->duration == b->duration && a->start < b->start);
}

void loop_slice_list_stall(struct loop_slice *part, struct stall *stall) {
  guint at = part->stalls->len;
  while (at > 0 && is_listed_before(stall, part->stalls->pdata[at - 1]))
    at--;
  g_ptr_array_insert(part->stalls, (int)at, stall_ref(stall));
  g_ptr_array_set_size(part->stalls, (int)MIN(part->stalls->len, STALLS_KEPT));
}

GArray *loop_slice_profile_of(struct loop_slice *part, const struct stack *stack) {
  GArray *requests = g_hash_table_lookup(part->profile, stack);
  if (!requests)
    g_hash_table_insert(part->profile, g_rc_box_acquire((void *)stack), requests = requests_new());
  return requests;
}

void episode_keep_longer(struct episode *kept, const struct episode *episode) {
  int order = descending(episode->duration, kept->duration);
  if (order > 0 || (order == 0 && episode->start >= kept->start))
    return;
  episode_clear(kept);
  *kept = *episode;
  kept->profile = (struct profile){0};
  profile_merge(&kept->profile, &episode->profile);
  if (kept->blame.stack)
    g_rc_box_acquire((void *)kept->blame.stack);
}

static void merge_loop(struct loop_slice *into, const struct loop_slice *from) {
  activity_merge(&into->activity, &from->activity, 1);
  into->set_aside += from->set_aside;
  into->excused += from->excused;
  into->stall_count += from->stall_count;
  into->folded.count += from->folded.count;
  into->folded.time += from->folded.time;
  FOR_EACH (struct stall, stall, from->stalls) {
    loop_slice_list_stall(into, stall);
  }
  for (int i = 0; i < STALL_PHASE_COUNT; i++)
    stall_keep_longer(&into->longest_in_phase[i], from->longest_in_phase[i]);
  stall_keep_longer(&into->open_stall, from->open_stall);
  FOR_EACH_ENTRY (stack, requests, from->profile) {
    requests_merge(loop_slice_profile_of(into, stack), requests);
  }
  profile_merge(&into->busy, &from->busy);
  episode_keep_longer(&into->overload, &from->overload);
  episode_keep_longer(&into->spin, &from->spin);
  heap_course_merge(&into->heap, &from->heap);
}

void job_kind_add_counts(struct job_kind *kind, const struct job_summary_event *summary) {
  kind->jobs += (double)summary->submitted;
  kind->cancelled += (double)summary->cancelled;
  kind->worked += (double)summary->worked;
}

void job_kind_keep_slowest(struct job_kind *kind, const struct job *job) {
  if (job->run > kind->slowest.run || (job->run == kind->slowest.run && job->id < kind->slowest.id))
    kind->slowest = *job;
}

void job_kind_add_times(struct job_kind *kind, const struct job_times_event *times, double share) {
  distribution_add_encoded(&kind->waits, times->waits, share, 0);
  distribution_add_encoded(&kind->runs, times->runs, share, (double)times->worked);
  distribution_add_encoded(&kind->deliveries, times->deliveries, share, 0);
}

void job_kind_merge(struct job_kind *into, const struct job_kind *from, int sign) {
  add_signed(&into->jobs, from->jobs, sign);
  add_signed(&into->cancelled, from->cancelled, sign);
  add_signed(&into->worked, from->worked, sign);
  distribution_merge(&into->waits, &from->waits, sign);
  distribution_merge(&into->runs, &from->runs, sign);
  distribution_merge(&into->deliveries, &from->deliveries, sign);
  job_kind_keep_slowest(into, &from->slowest);
}

static void merge_pool(struct pool_slice *into, const struct pool_slice *from) {
  FOR_EACH (const struct job_kind, kind, from->kinds) {
    job_kind_merge(kinds_numbered(into->kinds, kind->number), kind, 1);
  }
  g_array_append_vals(into->slow_jobs, from->slow_jobs->data, from->slow_jobs->len);
  g_array_append_vals(into->unfinished, from->unfinished->data, from->unfinished->len);
  into->max_depth = MAX(into->max_depth, from->max_depth);
  into->depth = MAX(into->depth, from->depth);
  into->growing_for = MAX(into->growing_for, from->growing_for);
}

void slice_merge(struct slice *into, const struct slice *from) {
  into->begin = MIN(into->begin, from->begin);
  into->end = MAX(into->end, from->end);
  into->lost += from->lost;
  cpu_use_merge(&into->cpu, &from->cpu);
  FOR_EACH (const struct loop_slice, part, from->loops) {
    merge_loop(slice_loop(into, part->loop), part);
  }
  groups_merge(into->groups, from->groups);
  merge_pool(&into->pool, &from->pool);
}

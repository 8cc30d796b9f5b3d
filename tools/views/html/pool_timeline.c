// When there are too many jobs, those around the worst waits are all kept, and elsewhere only the
// longest wait and the longest run of each stretch of time.
#include "views/html/pool_timeline.h"

#include "summary/wording.h"

enum { CLOSE_UPS = 4 };

// A stretch in which every job is kept, unless its room runs out.
struct close_up {
  double start, end;
  uint64_t victim;
  unsigned room;
  bool overflowed;
};

struct stretch {
  struct job longest_wait, longest_run;
};

struct job_picker {
  const struct pool *pool;
  struct texts *texts;
  GArray *close_ups;
  struct bins stretching;
  struct stretch *stretches;
  json_t *jobs;
};

static void plan_close_ups(GArray *close_ups, const struct pool *pool, unsigned budget) {
  if (pool->slow_jobs->len <= budget && !pool->dropped_slow_jobs) {
    struct close_up all = {-INFINITY, INFINITY, .room = budget};
    g_array_append_val(close_ups, all);
    return;
  }
  guint count = MIN(pool->victims->len, CLOSE_UPS);
  for (guint i = 0; i < count; i++) {
    const struct job *job = &((const struct starvation *)pool->victims->pdata[i])->worst;
    double queued = process_offset(pool->process, job->queued);
    struct close_up around = {queued - job->wait, queued + 2.0 * job->wait, job->id,
                              budget / 2 / count, pool->dropped_slow_jobs};
    g_array_append_val(close_ups, around);
  }
}

static bool is_in_close_up(const struct job_picker *picker, const struct job *job) {
  double start = process_offset(picker->pool->process, job->queued);
  double end = start + job->wait + job->run;
  bool is_kept = false;
  FOR_EACH_VALUE (struct close_up, close_up, picker->close_ups) {
    if (end < close_up->start || start > close_up->end)
      continue;
    close_up->overflowed |= !close_up->room;
    is_kept |= close_up->room || job->id == close_up->victim;
    close_up->room -= close_up->room > 0;
  }
  return is_kept;
}

static void show_job(const struct job_picker *picker, const struct job *job) {
  const struct process *process = picker->pool->process;
  int text = text_number(picker->texts, job->subject ? say_path(process, job->subject) : NULL);
  json_array_append_new(picker->jobs,
                        json_pack("[o, o, o, i, i, i, i]",
                                  json_microseconds(process_offset(process, job->queued)),
                                  json_microseconds(job->wait), json_microseconds(job->run),
                                  job->kind, job->worker, job->state, text));
}

static void consider_job(const struct job_picker *picker, const struct job *job) {
  double queued = process_offset(picker->pool->process, job->queued);
  struct stretch *stretch = &picker->stretches[bin_at(&picker->stretching, queued)];
  if (job->wait > stretch->longest_wait.wait)
    stretch->longest_wait = *job;
  if (job->run > stretch->longest_run.run)
    stretch->longest_run = *job;
}

static void pick_jobs(const struct job_picker *picker, const GArray *outline) {
  g_autoptr(GHashTable) shown = g_hash_table_new(g_int64_hash, g_int64_equal);
  FOR_EACH_VALUE (struct job, job, picker->pool->slow_jobs) {
    if (is_in_close_up(picker, job) && g_hash_table_add(shown, &job->id))
      show_job(picker, job);
    else
      consider_job(picker, job);
  }
  for (guint i = 0; picker->pool->dropped_slow_jobs && i < outline->len; i++) {
    struct job job = g_array_index(outline, struct job, i);
    job.kind = pool_kind_index(picker->pool, job.kind);
    consider_job(picker, &job);
  }
  for (unsigned i = 0; i < picker->stretching.count; i++) {
    struct job *two[] = {&picker->stretches[i].longest_wait, &picker->stretches[i].longest_run};
    for (size_t at = 0; at < G_N_ELEMENTS(two); at++)
      if (two[at]->wait + two[at]->run > 0 && g_hash_table_add(shown, &two[at]->id))
        show_job(picker, two[at]);
  }
}

static json_t *whole_stretches_json(const GArray *close_ups, const struct bins *bins) {
  json_t *stretches = json_array();
  FOR_EACH_VALUE (const struct close_up, close_up, close_ups) {
    if (!close_up->overflowed)
      json_array_append_new(
          stretches,
          json_pack("[o, o]", json_microseconds(fmax(close_up->start, bins->from)),
                    json_microseconds(fmin(close_up->end, bin_start(bins, bins->count)))));
  }
  return stretches;
}

static void raise_depth(uint32_t *depths, const struct bins *bins, double start, double end,
                        uint32_t depth) {
  FOR_EACH_BIN(at, bins, start, end) {
    if (bin_overlap(bins, at, start, end) > 0)
      depths[at] = MAX(depths[at], depth);
  }
}

// A pool in which nothing changes writes no summary.
static json_t *depths_json(const struct process *process, const GArray *queue,
                           const struct bins *bins) {
  g_autofree uint32_t *depths = g_new0(uint32_t, bins->count);
  double until = 0;
  uint32_t depth = 0;
  FOR_EACH_VALUE (const struct pool_summary_event, period, queue) {
    raise_depth(depths, bins, until, process_offset(process, period->end), depth);
    until = process_offset(process, period->end);
    depth = period->depth;
    raise_depth(depths, bins, process_offset(process, period->begin), until,
                MAX(depth, period->max_depth));
  }
  double end = process_offset(process, window_end(process));
  raise_depth(depths, bins, until, end, depth);
  json_t *json = json_array();
  FOR_EACH_BIN(at, bins, process_offset(process, window_start(process)), end) {
    json_array_append_new(json, json_integer(depths[at]));
  }
  return json;
}

json_t *pool_timeline_json(const struct pool *pool, const struct process_notes *notes,
                           const struct bins *bins, unsigned job_budget, struct texts *texts) {
  const struct process *process = pool->process;
  if (!pool->kinds->len || process_lacks(process, FIGURE_LAG))
    return json_null();
  unsigned count = job_budget / 4 + 1;
  g_autoptr(GArray) close_ups = g_array_new(false, false, sizeof(struct close_up));
  g_autofree struct stretch *stretches = g_new0(struct stretch, count);
  struct job_picker picker = {pool,      texts,
                              close_ups, {bins->from, bins->width * bins->count / count, count},
                              stretches, json_array()};
  plan_close_ups(close_ups, pool, job_budget);
  pick_jobs(&picker, notes->outline);
  return json_pack("{s:i, s:o, s:o, s:I, s:o}", "first",
                   (int)bin_at(bins, process_offset(process, window_start(process))), "depth",
                   depths_json(process, notes->queue, bins), "jobs", picker.jobs, "slow_jobs",
                   (json_int_t)(pool->dropped_slow_jobs ? notes->slow_jobs : pool->slow_jobs->len),
                   "whole", whole_stretches_json(close_ups, bins));
}

// When there are too many jobs, those around the worst waits are all kept, and elsewhere only the
// longest wait and the longest run of each slice of time.
#include "views/html/pool_timeline.h"

#include "summary/measures.h"
#include "summary/wording.h"
#include "views/export/revisit.h"

enum { CLOSE_UPS = 4 };

struct shown_job {
  struct job_event event; // its subject is owned
  const char *kind;       // NULL in an empty slot
};

// A stretch in which every job is kept, unless its room runs out.
struct close_up {
  double start, end;
  uint64_t victim;
  unsigned room;
  bool overflowed;
};

struct slice {
  struct shown_job longest_wait, longest_run;
};

struct pool_timeline {
  const struct process *process;
  const struct bins *bins;
  uint32_t *depths;
  double summarized; // until when
  uint32_t depth;    // since then
  GArray *close_ups;
  GArray *jobs; // of shown_job
  struct bins slicing;
  struct slice *slices;
  uint64_t job_count;
};

static void shown_job_clear(void *job) {
  g_free((char *)((struct shown_job *)job)->event.subject);
}

static struct shown_job shown_job_of(const struct job_event *job, const char *kind) {
  struct shown_job shown = {*job, kind};
  shown.event.subject = g_strdup(job->subject);
  return shown;
}

static void plan_close_ups(struct pool_timeline *timeline, unsigned budget) {
  const struct pool *pool = &timeline->process->pool;
  if (pool->slow_jobs->len <= budget && !pool->dropped_slow_jobs) {
    struct close_up all = {-INFINITY, INFINITY, .room = 2 * budget};
    g_array_append_val(timeline->close_ups, all);
    return;
  }
  const GPtrArray *victims = pool->starved->len ? pool->starved : pool->delayed;
  guint count = MIN(victims->len, CLOSE_UPS);
  for (guint i = 0; i < count; i++) {
    const struct job *job = &((const struct starvation *)victims->pdata[i])->worst;
    double queued = process_offset(timeline->process, job->queued);
    struct close_up around = {queued - job->wait, queued + 2.0 * job->wait, job->id,
                              budget / 2 / count, false};
    g_array_append_val(timeline->close_ups, around);
  }
}

struct pool_timeline *pool_timeline_new(const struct process *process, const struct bins *bins,
                                        unsigned job_budget) {
  unsigned slice_count = job_budget / 4 + 1;
  struct pool_timeline *timeline = g_new(struct pool_timeline, 1);
  *timeline = (struct pool_timeline){
      .process = process,
      .bins = bins,
      .depths = g_new0(uint32_t, bins->count),
      .close_ups = g_array_new(false, false, sizeof(struct close_up)),
      .jobs = g_array_new(false, false, sizeof(struct shown_job)),
      .slicing = {bins->from, bins->width * bins->count / slice_count, slice_count},
      .slices = g_new0(struct slice, slice_count)};
  g_array_set_clear_func(timeline->jobs, shown_job_clear);
  plan_close_ups(timeline, job_budget);
  return timeline;
}

void pool_timeline_free(struct pool_timeline *timeline) {
  for (unsigned i = 0; i < timeline->slicing.count; i++) {
    shown_job_clear(&timeline->slices[i].longest_wait);
    shown_job_clear(&timeline->slices[i].longest_run);
  }
  g_free(timeline->slices);
  g_array_unref(timeline->jobs);
  g_array_unref(timeline->close_ups);
  g_free(timeline->depths);
  g_free(timeline);
}

static void raise_depth(struct pool_timeline *timeline, double start, double end, uint32_t depth) {
  FOR_EACH_BIN(at, timeline->bins, start, end) {
    if (bin_overlap(timeline->bins, at, start, end) > 0)
      timeline->depths[at] = MAX(timeline->depths[at], depth);
  }
}

// A pool in which nothing changes writes no summary.
void pool_timeline_add_summary(struct pool_timeline *timeline,
                               const struct pool_summary_event *summary) {
  double begin = process_offset(timeline->process, summary->begin);
  double end = process_offset(timeline->process, summary->end);
  raise_depth(timeline, timeline->summarized, begin, timeline->depth);
  raise_depth(timeline, begin, end, MAX(timeline->depth, MAX(summary->max_depth, summary->depth)));
  timeline->summarized = end;
  timeline->depth = summary->depth;
}

static bool is_in_close_up(struct pool_timeline *timeline, const struct job_event *job) {
  double start = process_offset(timeline->process, job->queued);
  double end = start + (double)(job->wait + job->run);
  bool is_kept = false;
  FOR_EACH_VALUE (struct close_up, close_up, timeline->close_ups) {
    if (end < close_up->start || start > close_up->end)
      continue;
    close_up->overflowed |= !close_up->room;
    is_kept |= close_up->room || job->job == close_up->victim;
    close_up->room -= close_up->room > 0;
  }
  return is_kept;
}

static void replace(struct shown_job *slot, const struct job_event *job, const char *kind) {
  shown_job_clear(slot);
  *slot = shown_job_of(job, kind);
}

void pool_timeline_add_job(struct pool_timeline *timeline, const struct job_event *job,
                           const char *kind) {
  timeline->job_count++;
  if (is_in_close_up(timeline, job)) {
    struct shown_job shown = shown_job_of(job, kind);
    g_array_append_val(timeline->jobs, shown);
    return;
  }
  double queued = process_offset(timeline->process, job->queued);
  struct slice *slice = &timeline->slices[bin_at(&timeline->slicing, queued)];
  if (job->wait > slice->longest_wait.event.wait)
    replace(&slice->longest_wait, job, kind);
  if (job->run > slice->longest_run.event.run)
    replace(&slice->longest_run, job, kind);
}

static void append_job(json_t *jobs, const struct process *process, const struct shown_job *job,
                       struct texts *texts) {
  const struct job_event *event = &job->event;
  guint kind = 0;
  while (kind < process->pool.kinds->len &&
         ((const struct job_kind *)process->pool.kinds->pdata[kind])->name != job->kind)
    kind++;
  if (kind == process->pool.kinds->len)
    return;
  json_array_append_new(jobs, json_pack("[o, o, o, i, i, i, i]",
                                        json_microseconds(process_offset(process, event->queued)),
                                        json_microseconds((double)event->wait),
                                        json_microseconds((double)event->run), (int)kind,
                                        event->worker, MIN(event->state, JOB_CANCELLED),
                                        text_number(texts, say_path(process, event->subject))));
}

static json_t *jobs_json(const struct pool_timeline *timeline, struct texts *texts) {
  json_t *jobs = json_array();
  FOR_EACH_VALUE (const struct shown_job, job, timeline->jobs) {
    append_job(jobs, timeline->process, job, texts);
  }
  for (unsigned i = 0; i < timeline->slicing.count; i++) {
    const struct slice *slice = &timeline->slices[i];
    append_job(jobs, timeline->process, &slice->longest_wait, texts);
    if (!slice->longest_wait.kind || slice->longest_run.event.job != slice->longest_wait.event.job)
      append_job(jobs, timeline->process, &slice->longest_run, texts);
  }
  return jobs;
}

static json_t *whole_stretches_json(const struct pool_timeline *timeline) {
  const struct bins *bins = timeline->bins;
  json_t *stretches = json_array();
  FOR_EACH_VALUE (const struct close_up, close_up, timeline->close_ups) {
    if (!close_up->overflowed)
      json_array_append_new(
          stretches,
          json_pack("[o, o]", json_microseconds(fmax(close_up->start, bins->from)),
                    json_microseconds(fmin(close_up->end, bin_start(bins, bins->count)))));
  }
  return stretches;
}

json_t *pool_timeline_json(struct pool_timeline *timeline, struct texts *texts) {
  const struct process *process = timeline->process;
  if (!process->pool.kinds->len)
    return json_null();
  double start = process_offset(process, process_window_start(process));
  double end = process_offset(process, process_window_end(process));
  raise_depth(timeline, timeline->summarized, end, timeline->depth);
  json_t *depths = json_array();
  FOR_EACH_BIN(at, timeline->bins, start, end) {
    json_array_append_new(depths, json_integer(timeline->depths[at]));
  }
  return json_pack("{s:i, s:o, s:o, s:I, s:o}", "first", (int)bin_at(timeline->bins, start),
                   "depth", depths, "jobs", jobs_json(timeline, texts), "slow_jobs",
                   (json_int_t)timeline->job_count, "whole", whole_stretches_json(timeline));
}

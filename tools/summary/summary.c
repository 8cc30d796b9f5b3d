#include "summary/summary.h"

#include "read/trace_source.h"
#include "summary/findings.h"
#include "summary/window.h"
#include "summary/wording.h"

enum { SLOW_JOBS_MAX = 400000 };

enum severity severity_of_percentile(double time) {
  return time > 200 * MS   ? SEVERITY_CRITICAL
         : time > 50 * MS  ? SEVERITY_BAD
         : time >= 10 * MS ? SEVERITY_WATCH
                           : SEVERITY_HEALTHY;
}

enum severity severity_of_single(double time) {
  return time >= SECOND     ? SEVERITY_CRITICAL
         : time >= 200 * MS ? SEVERITY_BAD
         : time >= 50 * MS  ? SEVERITY_WATCH
                            : SEVERITY_HEALTHY;
}

const struct process_summary *summary_of_process(const struct summary *summary,
                                                 const struct process *process) {
  return g_hash_table_lookup(summary->by_process, process);
}

const struct loop_slice *summary_of_loop(const struct summary *summary, const struct loop *loop) {
  return g_hash_table_lookup(summary_of_process(summary, loop->process)->merged->by_loop, loop);
}

static void process_summary_free(void *item) {
  struct process_summary *entry = item;
  if (entry->loops) {
    g_ptr_array_unref(entry->loops);
    pool_clear(&entry->pool);
  }
  slice_free(entry->merged);
  g_free(entry);
}

static void take_slice(const struct slice *slice, void *context) {
  struct summary *summary = context;
  struct process_summary *entry = g_hash_table_lookup(summary->by_process, slice->process);
  if (!entry) {
    entry = g_new(struct process_summary, 1);
    *entry = (struct process_summary){slice->process, .merged = slice_new(slice->process)};
    g_hash_table_insert(summary->by_process, (void *)slice->process, entry);
  }
  // The first few processes may have many slow jobs. A fleet must fit in memory too.
  guint limit = summary->slow_jobs <= SLOW_JOBS_MAX ? SLOW_JOBS_MAX : SLOW_JOBS_MAX / 32;
  summary->slow_jobs -= entry->merged->pool.slow_jobs->len;
  slice_merge(entry->merged, slice);
  if (slice->pool.slow_jobs->len)
    entry->pool.dropped_slow_jobs |= pool_limit_slow_jobs(&entry->merged->pool, limit);
  summary->slow_jobs += entry->merged->pool.slow_jobs->len;
  if (summary->observer.on_slice)
    summary->observer.on_slice(slice, summary->observer.context);
}

static void raise_worst(struct summary *summary, enum worst figure, double value) {
  summary->worst[figure] = fmax(summary->worst[figure], value);
}

static void add_loop(struct summary *summary, const struct loop_slice *part) {
  const struct activity *activity = &part->activity;
  double p99 = activity_lag(activity, 0.99);
  if (!isnan(p99) && !(p99 <= summary->worst[WORST_LAG_P99]))
    summary->worst_loop = part->loop;
  raise_worst(summary, WORST_LAG_P50, activity_lag(activity, 0.5));
  raise_worst(summary, WORST_LAG_P90, activity_lag(activity, 0.9));
  raise_worst(summary, WORST_LAG_P99, p99);
  raise_worst(summary, WORST_LAG, activity_lag(activity, 1));
  raise_worst(summary, WORST_SATURATION, activity_saturation(activity));
  raise_worst(summary, WORST_UTILIZATION, activity_utilization(activity));
  activity_merge(&summary->all_loops, activity, 1);
}

static void add_pool(struct summary *summary, const struct pool *pool) {
  raise_worst(summary, WORST_WAIT_P99, pool->wait_p99);
  raise_worst(summary, WORST_WAIT, pool->wait_max);
  raise_worst(summary, WORST_DEPTH, pool->max_depth);
  for (guint kind = 0; kind < pool->kinds->len; kind++)
    raise_worst(summary, WORST_OWN_WAIT, pool->own_waits[kind].length);
}

// What was learned late applies here: each loop's role, and the names of the kinds of job.
static void add_process(struct summary *summary, const struct process *process) {
  struct process_summary *entry = g_hash_table_lookup(summary->by_process, process);
  g_ptr_array_add(summary->processes, entry);
  entry->loops = g_ptr_array_new();
  FOR_EACH (struct loop, loop, process->loops) {
    g_ptr_array_add(entry->loops, slice_loop(entry->merged, loop));
    if (loop_is_judged(loop))
      add_loop(summary, slice_loop(entry->merged, loop));
  }
  pool_init(&entry->pool, entry->merged, entry->pool.dropped_slow_jobs,
            summary->options.excuse_descheduled && !summary->lost_events && !summary->damage->len);
  if (!process->is_set_aside)
    add_pool(summary, &entry->pool);
  groups_merge(summary->groups_by_culprit, entry->merged->groups);
}

static int compare_groups(const void *a, const void *b) {
  const struct stall_group *first = *(struct stall_group *const *)a;
  const struct stall_group *second = *(struct stall_group *const *)b;
  int order = descending(first->total, second->total);
  return order ? order : descending((double)second->longest->start, (double)first->longest->start);
}

static void rank_groups(struct summary *summary) {
  summary->stall_count = activity_time(&summary->all_loops) > 0 ? 0 : NAN;
  FOR_EACH_ENTRY (key, value, summary->groups_by_culprit) {
    const struct stall_group *group = value;
    g_ptr_array_add(summary->groups, value);
    summary->stall_count += group->is_below_threshold ? 0 : group->count;
  }
  g_ptr_array_sort(summary->groups, compare_groups);
}

// A folder holds weeks of restarts, and a window by the clock is about those that ran in it.
static bool is_left_out(const struct summary *summary, const struct process *process) {
  return is_by_clock(&summary->options) && process->wall_offset &&
         (process->end < process->from || process->start >= process->to ||
          process->from >= process->to);
}

static void widen_clock(struct summary *summary, const struct process *process, uint64_t instant) {
  int64_t time = process_clock(process, instant);
  if (!time || instant < window_start(process) || instant > MIN(process->end, process->to))
    return;
  summary->clock.first = summary->clock.first ? MIN(summary->clock.first, time) : time;
  // The last instant of a window is just short of the end that was asked for.
  summary->clock.last = MAX(summary->clock.last, time + (instant + 1 == process->to));
}

static void measure_window(struct summary *summary) {
  const struct analyzer_options *options = &summary->options;
  double from = INFINITY, to = 0;
  bool is_widened = false;
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    is_widened |= entry->process->is_window_widened;
  }
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    const struct process *process = entry->process;
    uint64_t end = is_by_clock(options) || is_widened ? window_end(process) : process->end;
    from = MIN(from, process_offset(process, window_start(process)));
    to = MAX(to, process_offset(process, end));
    widen_clock(summary, process, window_start(process));
    widen_clock(summary, process, window_end(process) - (process->to <= process->end));
  }
  summary->from = is_by_clock(options) || is_widened ? from : options->from;
  to = options->to > 0 && !is_widened ? MIN(to, options->to) : to;
  summary->duration = MAX(0, to - summary->from);
}

// False if no process is in the window.
static bool finish(struct summary *summary) {
  analyzer_finish(summary->analyzer);
  summary->lost_events = summary->analyzer->lost;
  FOR_EACH (const struct process, process, summary->analyzer->processes) {
    if (is_left_out(summary, process))
      continue;
    summary->lost_events += process->lost + process->lost_detail;
    summary->lost_detail += process->lost_detail;
  }
  for (int figure = 0; figure < WORST_COUNT; figure++)
    summary->worst[figure] = NAN;
  FOR_EACH (const struct process, process, summary->analyzer->processes) {
    if (!is_left_out(summary, process))
      add_process(summary, process);
  }
  measure_window(summary);
  rank_groups(summary);
  findings_draw(summary);
  return summary->processes->len;
}

static struct summary *summary_new(const struct analyzer_options *options,
                                   const struct slice_sink *observer) {
  struct summary *summary = g_new(struct summary, 1);
  *summary =
      (struct summary){.options = *options,
                       .processes = g_ptr_array_new(),
                       .groups = g_ptr_array_new(),
                       .findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free),
                       .observer = observer ? *observer : (struct slice_sink){0},
                       .by_process = g_hash_table_new_full(NULL, NULL, NULL, process_summary_free),
                       .groups_by_culprit = groups_new()};
  return summary;
}

struct summary *summary_of_slice(const struct slice *slice) {
  struct summary *summary = summary_new(&(struct analyzer_options){0}, NULL);
  take_slice(slice, summary);
  add_process(summary, slice->process);
  findings_draw(summary);
  return summary;
}

struct summary *summary_load(char *const *paths, size_t count,
                             const struct analyzer_options *options,
                             const struct slice_sink *observer, GError **error) {
  struct summary *summary = summary_new(options, observer);
  struct slice_sink sink = {take_slice, summary, summary->observer.moments,
                            summary->observer.needs_origin};
  summary->analyzer = analyzer_new(paths, count, options, sink);
  const GPtrArray *damage = summary->damage = summary->analyzer->damage;
  bool was_read = analyzer_read(summary->analyzer, error);
  if (was_read && finish(summary))
    return summary;
  if (was_read && summary->analyzer->processes->len)
    g_set_error_literal(error, TRACE_ERROR, 0,
                        window_say_empty(options, paths, count, summary->analyzer->removed_until));
  else if (was_read)
    g_set_error(error, TRACE_ERROR, 0, "%s holds no readable event%s%s. Record it again.", paths[0],
                damage->len ? ": " : "", damage->len ? (const char *)damage->pdata[0] : "");
  summary_free(summary);
  return NULL;
}

void summary_free(struct summary *summary) {
  activity_clear(&summary->all_loops);
  g_ptr_array_unref(summary->findings);
  g_ptr_array_unref(summary->groups);
  g_ptr_array_unref(summary->processes);
  g_hash_table_unref(summary->groups_by_culprit);
  g_hash_table_unref(summary->by_process);
  g_clear_pointer(&summary->analyzer, analyzer_free);
  g_free(summary);
}

bool summary_window_lacks_removed(const struct summary *summary) {
  const struct analyzer_options *options = &summary->options;
  int64_t removed_until = summary->analyzer ? summary->analyzer->removed_until : 0;
  int64_t first = options->from > 0 ? summary->clock.first : options->clock.first;
  return removed_until && first <= removed_until &&
         (is_by_clock(options) || options->from > 0 || options->to > 0);
}

const char *summary_verdict(const struct summary *summary) {
  bool is_whole = !summary_lost_totals(summary) && !summary->damage->len && summary->worst_loop &&
                  !summary_window_lacks_removed(summary);
  FOR_EACH (const struct process_summary, entry, summary->processes) {
    is_whole &= !(entry->process->spoiled & ~FIGURES_THAT_EXPLAIN);
  }
  return summary->severity || is_whole ? severity_names[summary->severity] : "incomplete";
}

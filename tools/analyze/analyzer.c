#include "analyze/analyzer.h"

#include "analyze/catch_up.h"
#include "analyze/clock.h"
#include "analyze/evidence.h"
#include "analyze/history.h"
#include "analyze/loops.h"
#include "analyze/owner.h"
#include "analyze/pool.h"
#include "analyze/stacks.h"
#include "analyze/stalls.h"
#include "analyze/timeline.h"
#include "read/trace_source.h"
#include "symbols/symbols.h"

enum { GAPS_MAX = 64, DAMAGE_MAX = 20 };
enum { DETAIL_PER_SLICE = 1024, ENDED_LOOPS_PER_SLICE = 1024 };
// Unless a length is asked for. Long slices cost less to merge, but a timeline must stay small.
#define SLICE_LENGTH (600 * SECOND)
#define TIMELINE_LENGTH (10 * SECOND)

const char *intern_subject(const struct process *process, const char *subject) {
  return subject && *subject && !options_of(process)->follow_for ? text_intern(subject) : NULL;
}

static struct process *process_new(struct analyzer *analyzer, unsigned origin, uint64_t identity) {
  double stall = analyzer->options.stall;
  struct process *process = g_new(struct process, 1);
  *process = (struct process){.identity = identity,
                              .trace = analyzer->tracker->trace,
                              .host = "",
                              .program = "",
                              .script = "",
                              .directory = "",
                              .libuv = "",
                              .service = "",
                              .stall_threshold = stall ? stall : DEFAULT_STALL_NS,
                              .gaps = g_array_new(false, false, sizeof(struct gap)),
                              .loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_release),
                              .tracker = g_new(struct process_tracker, 1)};
  *process->tracker = (struct process_tracker){
      .analyzer = analyzer,
      .slice = slice_new(process),
      .origin = origin,
      .loops = g_hash_table_new(NULL, NULL),
      .live_loops = g_ptr_array_new(),
      .threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)evidence_free),
      .pauses = g_array_new(false, false, sizeof(struct pause_event)),
      .cpu_summaries = g_array_new(false, false, sizeof(struct cpu_summary_event)),
      .stacks = stack_store_new(process, analyzer->tracker->symbolizer),
      .pool = pool_tracker_new(),
      .catch_up = analyzer->options.follow_for ? catch_up_new() : NULL};
  clock_init(process);
  g_ptr_array_add(analyzer->processes, process);
  g_hash_table_insert(analyzer->tracker->processes, &process->identity, process);
  return process;
}

static void process_free(struct process *process) {
  struct process_tracker *tracker = process->tracker;
  g_clear_pointer(&tracker->catch_up, catch_up_free);
  pool_tracker_free(tracker->pool);
  slice_free(tracker->slice);
  g_ptr_array_unref(process->loops);
  g_array_unref(process->gaps);
  g_array_unref(process->clock_steps);
  stack_store_free(tracker->stacks);
  g_array_unref(tracker->pauses);
  g_array_unref(tracker->cpu_summaries);
  g_hash_table_unref(tracker->threads);
  g_hash_table_unref(tracker->loops);
  g_ptr_array_unref(tracker->live_loops);
  g_free(tracker);
  g_free(process);
}

static void add_gap(struct process *process, struct gap gap) {
  process->missing |= gap_class(gap.id)->missing;
  process->spoiled |= gap_class(gap.id)->spoiled;
  FOR_EACH_VALUE (const struct gap, known, process->gaps) {
    if (strcmp(known->name, gap.name) == 0)
      return;
  }
  if (process->gaps->len < GAPS_MAX)
    g_array_append_vals(process->gaps,
                        &(struct gap){gap.id, text_intern(gap.name), text_intern(gap.why)}, 1);
}

void process_add_gap(struct process *process, enum gap_id id, const char *why) {
  add_gap(process, (struct gap){id, gap_class(id)->name, why});
}

const char *process_gap_reason(const struct process *process, enum gap_id id) {
  unsigned missing = gap_class(id)->missing;
  const char *why = NULL;
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    if (gap->id == id || (!why && missing && !(missing & ~gap_class(gap->id)->missing)))
      why = gap->why;
  }
  return why;
}

static void hand_out_slice(struct process *process) {
  const struct slice_sink *sink = &process->tracker->analyzer->tracker->sink;
  struct slice *slice = process->tracker->slice;
  loops_count_waits(process);
  slice->begin = MIN(slice->begin, process->end);
  slice->end = process->end;
  sink->on_slice(slice, sink->context);
  slice_free(slice);
  process->tracker->slice = slice_new(process);
  process->tracker->slice->begin = process->end;
}

static int64_t wall_time(uint64_t instant, int64_t wall_offset) {
  return (int64_t)(instant + (uint64_t)wall_offset);
}

static void note_host(struct analyzer *analyzer, struct process *process) {
  struct process *first = analyzer->processes->pdata[0];
  const char **first_host = &analyzer->tracker->first_host;
  *first_host = *first_host ? *first_host : process->host;
  if (process->host != *first_host && !first->is_among_hosts)
    FOR_EACH (struct process, other, analyzer->processes) {
      other->is_among_hosts = true;
    }
  process->is_among_hosts = first->is_among_hosts;
}

static void describe(struct process *process, const struct process_event *event) {
  process->is_described = true;
  process->pid = event->pid;
  process->parent_pid = event->parent_pid;
  process->host = text_intern(event->host);
  process->program = text_intern(event->program);
  process->script = text_intern(event->script);
  process->directory = text_intern(event->directory);
  process->libuv = text_intern(event->libuv);
  process->service = text_intern(event->service);
  process->is_node = event->is_node;
  process->cores = event->millicores / 1000.0;
  process->start = event->start;
  process->end = MAX(process->end, event->start);
  process->tracker->slice->begin = MIN(process->tracker->slice->begin, process->end);
  // Spans shorter than `long_span` were only counted, so they cannot be shown as stalls.
  double wanted = options_of(process)->stall;
  process->stall_threshold = wanted ? MAX(wanted, (double)event->long_span) : (double)event->stall;
  const struct analyzer_options *options = options_of(process);
  process->is_set_aside = options->sets_aside && options->sets_aside(process, options->context);
  note_host(process->tracker->analyzer, process);
  clock_begin(process, event->wall_offset);
  process->tracker->recorded_stall = (double)event->stall;
}

// Totals from the size cap say nothing of any part of their time, so a window that cuts through
// them has no figures. The few spans that they date are yet to be judged, and still show.
static void discard_totals(struct process *process, uint64_t until) {
  g_autofree char *why = g_strdup_printf(
      "its first %s were cut down to totals at the size cap, which --from and --to cannot divide; "
      "use --from %.0fms or later, or record with a larger --max-size",
      say_time(process_offset(process, until)), ceil(process_offset(process, until) / MS));
  process_add_gap(process, GAP_WINDOW, why);
  slice_free(process->tracker->slice);
  process->tracker->slice = slice_new(process);
  loops_make_unknown(process);
  pool_make_unknown(process);
}

static void note_period(struct process *process, const struct heartbeat_event *event) {
  uint64_t begin = MAX(process->start, process->tracker->previous_heartbeat);
  double inside = window_overlap(process, begin, event->time);
  if (event->detail_since == event->time && inside > 0 && inside < time_between(begin, event->time))
    discard_totals(process, event->time);
  if (window_holds(process, begin, event->time))
    return;
  if (begin < process->from)
    process->periods_from = event->time;
  else
    process->periods_to = MIN(process->periods_to, begin);
}

static void finish_loops(struct process *process) {
  if (!process->tracker->is_finished)
    loops_finish(process);
  process->tracker->is_finished = true;
}

// Slices end where a multiple of their length is near, so that those of all processes line up.
static bool is_slice_due(const struct process *process) {
  uint64_t length = (uint64_t)options_of(process)->slice_length;
  const struct slice *slice = process->tracker->slice;
  return slice->loops->len > process->tracker->live_loops->len + ENDED_LOOPS_PER_SLICE ||
         time_between(slice->begin, process->end) >= (double)length ||
         (process->end + REPORT_PERIOD_NS) / length != process->end / length;
}

static void take_heartbeat(struct process *process, const struct heartbeat_event *event) {
  process->start = process->start ? process->start : event->time;
  process->origin = process->is_described ? process->origin : process->start;
  process->end = MAX(process->end, event->time);
  process->ending = event->ending;
  process->detail_since = MAX(process->detail_since, event->detail_since);
  if (event->detail_since == event->time)
    process->tracker->folded_until = event->time;
  note_period(process, event);
  clock_take(process, event);
  process->tracker->slice->lost += time_between(process->lost, event->lost);
  process->lost = MAX(process->lost, event->lost);
  process->lost_detail = event->lost_detail;
  // All that bears on a span, its frames' names too, is written by the end of the next period.
  stalls_judge_until(process, process->tracker->stretch.end ? event->time
                                                            : process->tracker->previous_heartbeat);
  process->tracker->stretch.end = 0;
  process->tracker->previous_heartbeat = event->time;
  // An exec can fail, and then the process goes on.
  if (options_of(process)->follow_for && event->ending && event->ending != ENDING_EXEC)
    finish_loops(process);
  if (is_slice_due(process))
    hand_out_slice(process);
  if (options_of(process)->follow_for) {
    loops_forget_ended(process);
    stack_store_forget(process->tracker->stacks);
  }
}

static void dispatch(struct process *process, const struct event *event) {
  switch (event->id) {
  case EVENT_process:
    describe(process, &event->as.process);
    break;
  case EVENT_gap:
    add_gap(process,
            (struct gap){gap_named(event->as.gap.what), event->as.gap.what, event->as.gap.why});
    break;
  case EVENT_heartbeat:
    take_heartbeat(process, &event->as.heartbeat);
    break;
  case EVENT_cpu_summary:
    cpu_use_take(process, &event->as.cpu_summary);
    break;
  case EVENT_module:
    note_module(process, event->as.module.path);
    stack_store_take(process->tracker->stacks, event);
    break;
  case EVENT_frame:
  case EVENT_stack:
    stack_store_take(process->tracker->stacks, event);
    break;
  case EVENT_sample:
  case EVENT_usage:
  case EVENT_pause:
    evidence_take(process, event);
    break;
  case EVENT_loop:
  case EVENT_loop_summary:
  case EVENT_folded_stalls:
  case EVENT_span:
  case EVENT_spin:
  case EVENT_heap:
    loops_take(process, event);
    break;
  case EVENT_stretch:
  case EVENT_stall_sum:
  case EVENT_profile_sum:
    history_take(process, event);
    break;
  default:
    pool_take(process, event);
  }
}

// NULL for a second copy of the same recording.
static struct process *process_of(struct analyzer *analyzer, unsigned origin, uint64_t source) {
  struct process *process = analyzer->tracker->latest;
  if (!process || process->identity != source)
    process = g_hash_table_lookup(analyzer->tracker->processes, &source);
  process = analyzer->tracker->latest = process ? process : process_new(analyzer, origin, source);
  return process->tracker->origin == origin ? process : NULL;
}

static void on_event(void *context, unsigned origin, uint64_t source, const struct event *event) {
  struct analyzer *analyzer = context;
  struct process *process = process_of(analyzer, origin, source);
  if (!process || pool_has_times_already(process, event))
    return;
  struct process_tracker *tracker = process->tracker;
  tracker->is_within_period = event->id != EVENT_heartbeat && event->id != EVENT_recent_job_times;
  if (tracker->catch_up && catch_up_take(process, event))
    return;
  dispatch(process, event);
  if (analyzer->tracker->sink.moments)
    timeline_take(process, event);
  if (DETAIL_EVENTS >> event->id & 1 &&
      tracker->slice->timeline->len + tracker->slice->pool.slow_jobs->len >= DETAIL_PER_SLICE)
    hand_out_slice(process);
}

static void on_totals(void *context, unsigned origin, uint64_t source) {
  struct process *process = process_of(context, origin, source);
  if (process)
    catch_up_begin(process);
}

// If its clock was set meanwhile, only reading all tells where the window lies.
static uint64_t on_window_start(void *context, uint64_t source, int64_t wall_offset) {
  struct analyzer *analyzer = context;
  const struct process *process = g_hash_table_lookup(analyzer->tracker->processes, &source);
  if (!process ||
      (wall_offset && wall_offset != process->wall_offset && is_by_clock(&analyzer->options)))
    return 0;
  return process->from;
}

static void on_removed(void *context, int64_t until) {
  struct analyzer *analyzer = context;
  analyzer->removed_until = MAX(analyzer->removed_until, until);
}

static void on_lost(void *context, uint64_t count) {
  ((struct analyzer *)context)->lost += count;
}

static void on_damage(void *context, const char *description) {
  struct analyzer *analyzer = context;
  if (analyzer->damage->len < DAMAGE_MAX)
    g_ptr_array_add(analyzer->damage, (void *)text_intern(description));
}

static void note_start(void *start, unsigned origin, uint64_t source, const struct event *event) {
  (void)origin, (void)source;
  int64_t own = wall_time(event->as.process.start, event->as.process.wall_offset);
  *(int64_t *)start = MIN(*(int64_t *)start, own);
}

bool analyzer_trace_start(const char *path, int64_t *start, GError **error) {
  struct trace_source *source = trace_source_new(path);
  *start = INT64_MAX;
  struct event_sink sink = {EVENT_BIT(process), start, note_start, .wants_first_only = true};
  bool succeeded = trace_source_read(source, &sink, error);
  trace_source_free(source);
  return succeeded;
}

// With a window that is all by the clock, the traces share one axis.
static bool has_one_origin(const struct analyzer_options *options) {
  return is_by_clock(options) && !options->from && !options->to;
}

// A window is counted from the start of each trace, which takes a look at each process to find.
static bool find_start(struct analyzer *analyzer, const char *path, GError **error) {
  const struct analyzer_options *options = &analyzer->options;
  return !(options->from > 0 || options->to > 0 || analyzer->tracker->sink.needs_origin) ||
         has_one_origin(options) ||
         analyzer_trace_start(path, &analyzer->tracker->trace_start, error);
}

static bool find_common_start(struct analyzer *analyzer, GError **error) {
  int64_t start, *earliest = &analyzer->tracker->trace_start;
  *earliest = INT64_MAX;
  FOR_EACH (struct trace_source, source, analyzer->tracker->sources) {
    if (!analyzer_trace_start(trace_source_path(source), &start, error))
      return false;
    *earliest = MIN(*earliest, start);
  }
  return true;
}

static uint32_t events_wanted(const struct analyzer *analyzer) {
  unsigned moments = analyzer->tracker->sink.moments;
  return ~DETAIL_EVENTS |
         (analyzer->options.follow_for && !analyzer->options.follows_jobs ? 0 : EVENT_BIT(job)) |
         (moments & MOMENT_BIT(SHORT_SPAN) ? EVENT_BIT(short_span) : 0) |
         (moments & MOMENT_BIT(POLL) ? EVENT_BIT(poll) : 0) |
         (moments & MOMENT_BIT(JOB) ? EVENT_BIT(short_job) : 0);
}

bool analyzer_read(struct analyzer *analyzer, GError **error) {
  bool is_following = analyzer->options.follow_for;
  struct event_sink sink = {events_wanted(analyzer),
                            analyzer,
                            on_event,
                            on_lost,
                            on_damage,
                            .on_totals = is_following ? on_totals : NULL,
                            .window_start = is_following ? NULL : on_window_start,
                            .on_removed = on_removed};
  analyzer->tracker->trace = 0;
  if (has_one_origin(&analyzer->options) && !find_common_start(analyzer, error))
    return false;
  FOR_EACH (struct trace_source, source, analyzer->tracker->sources) {
    if (!find_start(analyzer, trace_source_path(source), error) ||
        !trace_source_read(source, &sink, error))
      return false;
    analyzer->tracker->trace++;
  }
  // Only whole periods: a kind's name comes after its first jobs.
  FOR_EACH (struct process, process, analyzer->processes) {
    if (is_following && !process->tracker->is_within_period)
      hand_out_slice(process);
  }
  return true;
}

static int compare_processes(const void *a, const void *b) {
  const struct process *first = *(struct process *const *)a;
  const struct process *second = *(struct process *const *)b;
  int64_t first_start = wall_time(first->start, first->wall_offset);
  int64_t second_start = wall_time(second->start, second->wall_offset);
  if (first->trace != second->trace)
    return first->trace < second->trace ? -1 : 1;
  if (first->is_described != second->is_described)
    return first->is_described ? -1 : 1;
  return (first_start > second_start) - (first_start < second_start);
}

void analyzer_finish(struct analyzer *analyzer) {
  g_ptr_array_sort(analyzer->processes, compare_processes);
  const struct process *first = NULL;
  FOR_EACH (struct process, process, analyzer->processes) {
    first = first && first->trace == process->trace ? first : process;
    if (process->is_described && !has_one_origin(&analyzer->options))
      process->origin = first->start + first->wall_offset - (uint64_t)process->wall_offset;
    if (!process->is_described)
      process_add_gap(process, GAP_PROCESS,
                      "the start of its trace is missing; if an LTTng session began late, record "
                      "for 5 s or more");
    finish_loops(process);
    pool_finish(process, process->tracker->slice);
    hand_out_slice(process);
  }
}

struct slice *analyzer_peek(const struct process *process) {
  struct slice *slice = slice_new(process);
  FOR_EACH (struct loop, loop, process->loops) {
    stalls_peek(slice_loop(slice, loop));
  }
  pool_peek(process, slice);
  return slice;
}

void analyzer_settle(const struct process *process) {
  stalls_judge_until((struct process *)process, process->end);
  hand_out_slice((struct process *)process);
}

void analyzer_forget(const struct process *process) {
  struct analyzer *analyzer = process->tracker->analyzer;
  analyzer->tracker->latest = NULL;
  g_hash_table_remove(analyzer->tracker->processes, &process->identity);
  g_ptr_array_remove(analyzer->processes, (void *)process);
}

struct analyzer *analyzer_new(char *const *paths, size_t count,
                              const struct analyzer_options *options, struct slice_sink sink) {
  struct analyzer *analyzer = g_new(struct analyzer, 1);
  *analyzer =
      (struct analyzer){.options = *options,
                        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free),
                        .damage = g_ptr_array_new(),
                        .tracker = g_new(struct analyzer_tracker, 1)};
  if (!options->slice_length)
    analyzer->options.slice_length = sink.moments ? TIMELINE_LENGTH : SLICE_LENGTH;
  *analyzer->tracker = (struct analyzer_tracker){
      .sink = sink,
      .processes = g_hash_table_new(g_int64_hash, g_int64_equal),
      .sources = g_ptr_array_new_with_free_func((GDestroyNotify)trace_source_free),
      .subjects = g_hash_table_new(g_str_hash, g_str_equal),
      .symbolizer = symbolizer_new()};
  for (size_t i = 0; i < count; i++)
    g_ptr_array_add(analyzer->tracker->sources, trace_source_new(paths[i]));
  return analyzer;
}

void analyzer_free(struct analyzer *analyzer) {
  g_hash_table_unref(analyzer->tracker->processes);
  g_ptr_array_unref(analyzer->processes);
  g_ptr_array_unref(analyzer->damage);
  g_ptr_array_unref(analyzer->tracker->sources);
  g_hash_table_unref(analyzer->tracker->subjects);
  symbolizer_free(analyzer->tracker->symbolizer);
  g_free(analyzer->tracker);
  g_free(analyzer);
}

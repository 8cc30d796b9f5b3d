// Streams events into the model, and finishes it.
#include "analyze/model.h"

#include "analyze/evidence.h"
#include "summary/findings.h"
#include "analyze/loops.h"
#include "summary/measures.h"
#include "analyze/pool.h"
#include "analyze/stacks.h"
#include "analyze/stalls.h"
#include "read/trace_source.h"
#include "symbols/symbols.h"

enum { GAPS_MAX = 64, DAMAGE_MAX = 20 };

#define DETAIL_NOT_NEEDED (EVENT_BIT(short_span) | EVENT_BIT(poll) | EVENT_BIT(short_job))

const char *intern_subject(const struct process *process, const char *subject) {
  return subject && *subject && !process->model->options.is_following ? text_intern(subject) : NULL;
}

GHashTable *table_of_doubles(void) {
  return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void table_add(GHashTable *table, const void *key, double amount) {
  double *total = g_hash_table_lookup(table, key);
  if (!total)
    g_hash_table_insert(table, (void *)key, total = g_new0(double, 1));
  *total += amount;
}

double window_overlap(const struct process *process, uint64_t begin, uint64_t end) {
  return time_between(MAX(begin, process->tracker->from), MIN(end, process->tracker->to));
}

bool window_holds(const struct process *process, uint64_t begin, uint64_t end) {
  uint64_t middle = begin / 2 + end / 2;
  return middle >= process->tracker->from && middle < process->tracker->to;
}

static struct process *process_new(struct model *model, unsigned origin, uint64_t identity) {
  struct process *process = g_new(struct process, 1);
  *process =
      (struct process){.model = model,
                       .identity = identity,
                       .trace = model->tracker->trace,
                       .host = "",
                       .program = "",
                       .script = "",
                       .directory = "",
                       .libuv = "",
                       .stall_threshold = model->options.stall ? model->options.stall : 50 * MS,
                       .gaps = g_array_new(false, false, sizeof(struct gap)),
                       .loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_free),
                       .tracker = g_new(struct process_tracker, 1)};
  *process->tracker = (struct process_tracker){
      .origin = origin,
      .to = UINT64_MAX,
      .loops = g_hash_table_new(NULL, NULL),
      .live_loops = g_ptr_array_new(),
      .threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)evidence_free),
      .pauses = g_array_new(false, false, sizeof(struct pause_event)),
      .stacks = stack_store_new(process)};
  pool_init(&process->pool);
  g_ptr_array_add(model->processes, process);
  g_hash_table_insert(model->tracker->processes, &process->identity, process);
  return process;
}

static void process_free(struct process *process) {
  pool_clear(&process->pool);
  g_ptr_array_unref(process->loops);
  g_array_unref(process->gaps);
  stack_store_free(process->tracker->stacks);
  g_array_unref(process->tracker->pauses);
  g_hash_table_unref(process->tracker->threads);
  g_hash_table_unref(process->tracker->loops);
  g_ptr_array_unref(process->tracker->live_loops);
  g_free(process->tracker);
  g_free(process);
}

static int64_t wall_time(uint64_t instant, int64_t wall_offset) {
  return (int64_t)(instant + (uint64_t)wall_offset);
}

static void set_window(struct process *process) {
  const struct model_options *options = &process->model->options;
  double origin = (double)process->model->tracker->trace_start - (double)process->wall_offset;
  if (options->from > 0)
    process->tracker->from = (uint64_t)CLAMP(origin + options->from, 0, 1e19);
  if (options->to > 0)
    process->tracker->to = (uint64_t)CLAMP(origin + options->to, 0, 1e19);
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
  process->is_node = event->is_node;
  process->cores = event->millicores / 1000.0;
  process->wall_offset = event->wall_offset;
  process->start = event->start;
  process->end = MAX(process->end, event->start);
  // Spans shorter than `long_span` were only counted, so they cannot be shown as stalls.
  double wanted = process->model->options.stall;
  process->stall_threshold = wanted ? MAX(wanted, (double)event->long_span) : (double)event->stall;
  set_window(process);
}

void process_add_gap(struct process *process, const struct gap_event *event) {
  struct gap gap = {text_intern(event->what), text_intern(event->why)};
  if (process->gaps->len < GAPS_MAX && !process_lacks(process, gap.what))
    g_array_append_val(process->gaps, gap);
}

static void take_heartbeat(struct process *process, const struct heartbeat_event *event) {
  process->start = process->start ? process->start : event->time;
  process->end = MAX(process->end, event->time);
  process->ending = event->ending;
  process->detail_since = MAX(process->detail_since, event->detail_since);
  process->lost = event->lost;
  process->lost_detail = event->lost_detail;
  // All that bears on a span, its frames' names too, is written by the end of the next period.
  stalls_judge_until(process, process->tracker->previous_heartbeat);
  process->tracker->previous_heartbeat = event->time;
}

static void dispatch(struct process *process, const struct event *event) {
  switch (event->id) {
  case EVENT_process:
    describe(process, &event->as.process);
    break;
  case EVENT_gap:
    process_add_gap(process, &event->as.gap);
    break;
  case EVENT_heartbeat:
    take_heartbeat(process, &event->as.heartbeat);
    break;
  case EVENT_module:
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
  case EVENT_span:
  case EVENT_spin:
    loops_take(process, event);
    break;
  default:
    pool_take(process, event);
  }
}

static void on_event(void *context, unsigned origin, uint64_t source, const struct event *event) {
  struct model *model = context;
  struct process *process = model->tracker->latest;
  if (!process || process->identity != source)
    process = g_hash_table_lookup(model->tracker->processes, &source);
  if (!process)
    process = process_new(model, origin, source);
  model->tracker->latest = process;
  if (process->tracker->origin != origin) // a second copy of the same recording
    return;
  if (pool_has_times_already(process, event))
    return;
  dispatch(process, event);
  if (model->options.observed_events >> event->id & 1)
    model->options.on_event(process, event, model->options.context);
}

static void on_lost(void *context, uint64_t count) {
  struct model *model = context;
  model->lost_events += count;
  model->lost_totals = true;
}

static void on_damage(void *context, const char *description) {
  struct model *model = context;
  if (model->damage->len < DAMAGE_MAX)
    g_ptr_array_add(model->damage, (void *)text_intern(description));
}

static void note_start(void *context, unsigned origin, uint64_t source, const struct event *event) {
  (void)origin;
  (void)source;
  struct model_tracker *tracker = ((struct model *)context)->tracker;
  tracker->trace_start =
      MIN(tracker->trace_start, wall_time(event->as.process.start, event->as.process.wall_offset));
}

// A window is counted from the start of each trace, which takes a look ahead to find.
static bool find_start(struct model *model, const char *path, GError **error) {
  struct trace_source *source = trace_source_new(path);
  struct event_sink sink = {EVENT_BIT(process), model, note_start, NULL, NULL, false};
  model->tracker->trace_start = INT64_MAX;
  bool succeeded = trace_source_read(source, &sink, error);
  trace_source_free(source);
  return succeeded;
}

bool model_update(struct model *model, GError **error) {
  struct event_sink sink = {~DETAIL_NOT_NEEDED | model->options.observed_events,
                            model,
                            on_event,
                            on_lost,
                            on_damage,
                            model->options.is_following};
  bool has_window = model->options.from > 0 || model->options.to > 0;
  model->tracker->trace = 0;
  FOR_EACH (struct trace_source, source, model->tracker->sources) {
    if ((has_window && !find_start(model, trace_source_path(source), error)) ||
        !trace_source_read(source, &sink, error))
      return false;
    model->tracker->trace++;
  }
  return true;
}

struct loop *process_loop(const struct process *process, uint32_t id) {
  return g_hash_table_lookup(process->tracker->loops, GUINT_TO_POINTER(id));
}

static void finish_process(struct process *process) {
  struct model *model = process->model;
  if (!process->is_described) {
    static const struct gap_event gap = {"process",
                                         "the start of its trace is missing; if an LTTng "
                                         "session began late, record for 5 s or more"};
    process_add_gap(process, &gap);
  }
  loops_finish(process);
  pool_finish(process);
  model->lost_events += process->lost + process->lost_detail;
  model->lost_totals |= process->lost > 0;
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

void model_finish(struct model *model) {
  g_ptr_array_sort(model->processes, compare_processes);
  const struct process *first = NULL;
  FOR_EACH (struct process, process, model->processes) {
    if (!first || first->trace != process->trace)
      first = process;
    process->origin = process->is_described
                          ? first->start + first->wall_offset - (uint64_t)process->wall_offset
                          : process->start;
    model->duration = MAX(model->duration, process_offset(process, process->end));
    finish_process(process);
  }
  if (model->options.to > 0)
    model->duration = MIN(model->duration, model->options.to);
  model->duration = MAX(0, model->duration - model->options.from);
  stalls_rank_groups(model);
  findings_draw(model);
}

struct model *model_open(char *const *paths, size_t count, const struct model_options *options) {
  struct model *model = g_new(struct model, 1);
  *model =
      (struct model){.options = *options,
                     .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free),
                     .groups = g_ptr_array_new_with_free_func((GDestroyNotify)stall_group_free),
                     .findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free),
                     .damage = g_ptr_array_new(),
                     .tracker = g_new0(struct model_tracker, 1)};
  model->tracker->processes = g_hash_table_new(g_int64_hash, g_int64_equal);
  model->tracker->groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  model->tracker->symbolizer = symbolizer_new();
  model->tracker->sources = g_ptr_array_new_with_free_func((GDestroyNotify)trace_source_free);
  for (size_t i = 0; i < count; i++)
    g_ptr_array_add(model->tracker->sources, trace_source_new(paths[i]));
  return model;
}

struct model *model_load(char *const *paths, size_t count, const struct model_options *options,
                         GError **error) {
  struct model *model = model_open(paths, count, options);
  bool was_read = model_update(model, error);
  if (was_read && model->processes->len) {
    model_finish(model);
    return model;
  }
  if (was_read)
    g_set_error(error, TRACE_ERROR, 0, "%s holds no readable event%s%s. Record it again.", paths[0],
                model->damage->len ? ": " : "",
                model->damage->len ? (const char *)model->damage->pdata[0] : "");
  model_free(model);
  return NULL;
}

void model_free(struct model *model) {
  g_ptr_array_unref(model->findings);
  g_ptr_array_unref(model->groups);
  g_hash_table_unref(model->tracker->processes);
  g_ptr_array_unref(model->processes);
  g_ptr_array_unref(model->damage);
  g_hash_table_unref(model->tracker->groups);
  g_ptr_array_unref(model->tracker->sources);
  symbolizer_free(model->tracker->symbolizer);
  g_free(model->tracker);
  g_free(model);
}

#include "analyze/clock.h"

#include "read/trace_source.h"

// The shim tells of no smaller step. A clock that is stepped all the time must not fill memory.
enum { STEP_MIN = 1000000, STEPS_MAX = 4096 };
// A window goes on through a step back to less than this before its start.
#define SLIGHT_STEP (10 * SECOND)

static int64_t wall_time(uint64_t instant, int64_t wall_offset) {
  return (int64_t)(instant + (uint64_t)wall_offset);
}

static int64_t offset_at(const struct process *process, uint64_t instant) {
  const struct clock_step *steps = (const struct clock_step *)process->clock_steps->data;
  for (guint i = process->clock_steps->len; i-- > 0;)
    if (steps[i].instant <= instant)
      return steps[i].wall_offset;
  return process->wall_offset;
}

int64_t process_clock(const struct process *process, uint64_t instant) {
  return process->wall_offset ? wall_time(instant, offset_at(process, instant)) : 0;
}

static uint64_t instant_at(int64_t time, int64_t wall_offset) {
  int64_t instant;
  return __builtin_sub_overflow(time, wall_offset, &instant) ? 0 : (uint64_t)MAX(0, instant);
}

// The window as it would lie if the clock had this offset throughout.
static void place_window(const struct process *process, int64_t wall_offset, uint64_t *from,
                         uint64_t *to) {
  const struct analyzer_options *options = options_of(process);
  double origin = (double)(int64_t)process->origin;
  *from = options->from > 0 ? (uint64_t)CLAMP(origin + options->from, 0, 1e19) : 0;
  *to = options->to > 0 ? (uint64_t)CLAMP(origin + options->to, 0, 1e19) : UINT64_MAX;
  if (options->clock.first)
    *from = MAX(*from, instant_at(options->clock.first, wall_offset));
  if (options->clock.last)
    *to = MIN(*to, instant_at(options->clock.last, wall_offset));
}

void clock_init(struct process *process) {
  process->clock_steps = g_array_new(false, false, sizeof(struct clock_step));
  process->to = is_by_clock(options_of(process)) ? 0 : UINT64_MAX;
  process->periods_to = process->window_again = UINT64_MAX;
}

void clock_begin(struct process *process, int64_t wall_offset) {
  if (process->clock_steps->len) // LTTng's traces repeat the description
    return;
  process->wall_offset = wall_offset;
  process->origin =
      (uint64_t)process->tracker->analyzer->tracker->trace_start - (uint64_t)wall_offset;
  place_window(process, wall_offset, &process->from, &process->to);
}

// What has passed stays in the window or out of it. Only the edges that are still to come move.
static void move_window(struct process *process, uint64_t now, int64_t wall_offset) {
  uint64_t from, to;
  place_window(process, wall_offset, &from, &to);
  if (window_overlap(process, process->start, now) <= 0) {
    process->from = MAX(from, now);
    process->to = MAX(to, now);
    process->periods_from = now;
    process->periods_to = UINT64_MAX;
  } else if (process->to > now && (to == UINT64_MAX || time_between(now, from) < SLIGHT_STEP)) {
    process->to = MAX(to, now);
  } else if (process->window_again > now) {
    process->to = MIN(process->to, now);
    process->window_again = to > now ? MAX(from, now) : UINT64_MAX;
  }
}

void clock_take(struct process *process, const struct heartbeat_event *heartbeat) {
  int64_t offset = heartbeat->wall_offset;
  double step = (double)offset - (double)offset_at(process, UINT64_MAX);
  if (!offset || fabs(step) < STEP_MIN)
    return;
  if (process->clock_steps->len == STEPS_MAX)
    g_array_remove_index(process->clock_steps, STEPS_MAX - 1);
  if (process->wall_offset)
    g_array_append_vals(process->clock_steps, &(struct clock_step){heartbeat->time, offset, step},
                        1);
  else
    process->wall_offset = offset;
  if (is_by_clock(options_of(process)))
    move_window(process, heartbeat->time, offset);
}

struct surveyed {
  int64_t wall_offset;
  struct clock_range range; // to its latest reading, which need not be its highest
};

static void survey_event(void *processes, unsigned origin, uint64_t source,
                         const struct event *event) {
  (void)origin;
  struct surveyed *process = table_entry(processes, GSIZE_TO_POINTER(source), sizeof *process);
  bool is_start = event->id == EVENT_process;
  int64_t offset = is_start ? event->as.process.wall_offset : event->as.heartbeat.wall_offset;
  process->wall_offset = offset ? offset : process->wall_offset;
  if (!process->wall_offset)
    return;
  int64_t time = wall_time(is_start ? event->as.process.start : event->as.heartbeat.time,
                           process->wall_offset);
  process->range.first = process->range.first ? MIN(process->range.first, time) : time;
  process->range.last = time;
}

bool analyzer_survey(const char *path, struct clock_range *range, GError **error) {
  g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  struct event_sink sink = {EVENT_BIT(process) | EVENT_BIT(heartbeat), processes,
                            .on_event = survey_event, .wants_ends_only = true};
  struct trace_source *source = trace_source_new(path);
  bool succeeded = trace_source_read(source, &sink, error);
  trace_source_free(source);
  FOR_EACH_ENTRY (key, value, processes) {
    const struct surveyed *process = value;
    range->first = process->wall_offset ? MIN(range->first, process->range.first) : range->first;
    range->last = MAX(range->last, process->range.last);
  }
  return succeeded;
}

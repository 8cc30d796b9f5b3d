#include "views/live/metrics.h"

#include "summary/wording.h"

// How many values a label can have; all but the first, for each program.
enum {
  PROGRAMS_MAX = 20,
  KINDS_MAX = 32,
  CULPRITS_MAX = 50,
  FUNCTIONS_MAX = 100,
  ROUTES_MAX = 100
};
#define SILENCE_SHOWN (300 * SECOND)

#define FAMILY(variable, type, name, help) static const struct family variable = {name, type, help}
// clang-format off
FAMILY(loop_time, TYPE_COUNTER, "nodejs_eventloop_time_seconds_total",
       "Time that loops have been active or idle.");
FAMILY(utilization, TYPE_GAUGE, "nodejs_eventloop_utilization_ratio",
       "Utilization of the busiest loop in the last minute.");
FAMILY(delay_p50, TYPE_GAUGE, "nodejs_eventloop_delay_p50_seconds",
       "Median lag of the worst loop in the last minute.");
FAMILY(delay_p90, TYPE_GAUGE, "nodejs_eventloop_delay_p90_seconds",
       "Lag p90 of the worst loop in the last minute.");
FAMILY(delay_p99, TYPE_GAUGE, "nodejs_eventloop_delay_p99_seconds",
       "Lag p99 of the worst loop in the last minute.");
FAMILY(delay_max, TYPE_GAUGE, "nodejs_eventloop_delay_max_seconds",
       "The longest busy span of any loop in the last minute.");
FAMILY(lag, TYPE_HISTOGRAM, "uvscope_loop_lag_seconds",
       "How long an event would wait for the next poll. Each second of a loop counts as one.");
FAMILY(phase_time, TYPE_COUNTER, "uvscope_loop_phase_seconds_total",
       "Time that loops have been busy, by phase.");
FAMILY(turns, TYPE_COUNTER, "uvscope_loop_turns_total", "Iterations of loops.");
FAMILY(blocked, TYPE_GAUGE, "uvscope_loop_blocked_seconds",
       "The age of the longest stall that is still going, or 0.");
FAMILY(starting, TYPE_GAUGE, "uvscope_loop_starting_seconds",
       "The age of the longest start-up that is still going, or 0.");
FAMILY(stalls, TYPE_COUNTER, "uvscope_stalls_total", "Stalls that have ended, by cause.");
FAMILY(stall_time, TYPE_COUNTER, "uvscope_stall_seconds_total", "Time in those stalls, by cause.");
FAMILY(culprit_time, TYPE_COUNTER, "uvscope_culprit_seconds_total",
       "Time in those stalls, by the function that is to blame.");
FAMILY(route_stall_time, TYPE_COUNTER, "uvscope_route_stall_seconds_total",
       "Time in those stalls, by the route of the request being served.");
FAMILY(route_time, TYPE_COUNTER, "uvscope_route_busy_seconds_total",
       "Busy time by the route of the request being served, estimated from samples.");
FAMILY(function_time, TYPE_COUNTER, "uvscope_function_busy_seconds_total",
       "Busy time by the innermost function, estimated from samples.");
FAMILY(pool_waits, TYPE_HISTOGRAM, "uvscope_pool_wait_seconds",
       "How long jobs waited in the thread pool's queue.");
FAMILY(pool_jobs, TYPE_COUNTER, "uvscope_pool_jobs_total", "Jobs submitted to the thread pool.");
FAMILY(pool_work, TYPE_COUNTER, "uvscope_pool_run_seconds_total", "Time that workers ran jobs.");
FAMILY(pool_workers, TYPE_GAUGE, "uvscope_pool_workers", "Threads in all pools that have started.");
FAMILY(pool_depth, TYPE_GAUGE, "uvscope_pool_depth", "Jobs in the longest queue.");
FAMILY(pool_max_depth, TYPE_GAUGE, "uvscope_pool_max_depth",
       "The most jobs in one queue in the last minute.");
FAMILY(pool_oldest, TYPE_GAUGE, "uvscope_pool_oldest_wait_seconds",
       "How long the oldest job that is still queued has waited, or 0 if under 50 ms.");
FAMILY(cpu_time, TYPE_COUNTER, "uvscope_cpu_seconds_total", "CPU time of all threads.");
FAMILY(cpu_quota, TYPE_GAUGE, "uvscope_cpu_quota_cores", "The CPU quota, where there is one.");
FAMILY(throttling, TYPE_GAUGE, "uvscope_cpu_throttled_ratio",
       "The share of the last minute for which the quota held the worst process back.");
FAMILY(heap_used, TYPE_GAUGE, "uvscope_heap_used_ratio",
       "The share of its limit that the fullest heap used after its latest full collection.");
FAMILY(heap_deaths, TYPE_COUNTER, "uvscope_out_of_memory_total",
       "Processes that died of a full heap.");
FAMILY(processes, TYPE_GAUGE, "uvscope_processes",
       "Processes that are running, or that were killed or stopped in the last five minutes.");
FAMILY(lost, TYPE_COUNTER, "uvscope_lost_events_total",
       "Events that were not recorded, and are missing from the other metrics.");
FAMILY(readable, TYPE_GAUGE, "uvscope_trace_readable",
       "1 if the folder holds a trace that can be read.");
// clang-format on

// Not the pid, which would make new series at every restart.
static const char *program_label(struct registry *registry, const struct process *process) {
  const char *name = process->is_described ? say_service(process) : "unknown";
  return registry_label(registry, "", "program", name, PROGRAMS_MAX);
}

static const char *loop_labels(struct registry *registry, const struct loop *loop) {
  return say("%s,role=\"%s\"", program_label(registry, loop->process), role_names[loop->role]);
}

static const char *with(const char *labels, const char *name, const char *value) {
  return say("%s,%s=\"%s\"", labels, name, value);
}

// What was not measured gets no series.
static void add(struct registry *registry, const struct family *family, const char *labels,
                double amount) {
  if (!isnan(amount))
    registry_series(registry, family, labels)->value += amount;
}

static void raise_to(struct registry *registry, const struct family *family, const char *labels,
                     double value) {
  struct series *series = isnan(value) ? NULL : registry_series(registry, family, labels);
  if (series)
    series->value = MAX(series->value, value);
}

static void observe_lag(struct series *series, const struct activity *activity) {
  const struct distribution *spans = &activity->spans;
  series->count += activity_time(activity) / SECOND;
  for (size_t i = 0; i < BOUND_COUNT; i++)
    series->above[i] += distribution_excess(spans, bucket_bounds[i]) / SECOND;
  // An event that arrives during a span waits for half of it, on average.
  for (unsigned i = 0; i < spans->length; i++)
    if (spans->counts[i] > 0)
      series->value += spans->sums[i] / SECOND * (spans->sums[i] / spans->counts[i] / 2 / SECOND);
}

static void add_stalls(struct registry *registry, const struct loop *loop, enum cause cause,
                       struct stall_totals totals) {
  const char *labels = with(loop_labels(registry, loop), "cause", cause_name(cause, "unknown"));
  add(registry, &stalls, labels, totals.count);
  add(registry, &stall_time, labels, totals.time / SECOND);
}

static const char *function_labels(struct registry *registry, const struct process *process,
                                   const char *name, struct frame function, unsigned limit) {
  const char *program = program_label(registry, process);
  function.line = 0; // which a deploy would move
  return say("%s,%s", program,
             registry_label(registry, program, name, say_frame(process, &function), limit));
}

// `requests` is ranked.
static void add_routes(struct registry *registry, const struct family *family,
                       const struct process *process, const GArray *requests, double scale) {
  const char *program = program_label(registry, process);
  FOR_EACH_VALUE (const struct request_time, entry, requests) {
    const char *route =
        registry_label(registry, program, "route", entry->request->name, ROUTES_MAX);
    add(registry, family, say("%s,%s", program, route), entry->time * scale / SECOND);
  }
}

// One slice has too few samples to be scaled to its busy time, so each counts for its own weight.
static void add_profile(struct registry *registry, const struct loop_slice *part) {
  const struct process *process = part->loop->process;
  struct profile unscaled = profile_unscaled(&part->busy);
  g_autoptr(GArray) functions = profile_functions(&unscaled);
  g_autoptr(GArray) requests = profile_requests(&unscaled);
  g_autoptr(GArray) routes = requests_ranked(requests, OF_REQUESTS);
  add_routes(registry, &route_time, process, routes, 1);
  FOR_EACH_VALUE (const struct function_share, function, functions) {
    if (function->self > 0)
      add(registry, &function_time,
          function_labels(registry, process, "function", *function->frame, FUNCTIONS_MAX),
          function->self * profile_time(&unscaled) / SECOND);
  }
}

static void add_loop(struct registry *registry, const struct loop_slice *part) {
  const struct loop *loop = part->loop;
  const struct activity *activity = &part->activity;
  const char *labels = loop_labels(registry, loop);
  if (part->folded.count > 0)
    add_stalls(registry, loop, CAUSE_UNKNOWN, part->folded);
  observe_lag(registry_series(registry, &lag, labels), activity);
  add(registry, &loop_time, with(labels, "nodejs_eventloop_state", "idle"),
      activity->waited / SECOND);
  add(registry, &loop_time, with(labels, "nodejs_eventloop_state", "active"),
      MAX(0, activity_time(activity) - activity->waited) / SECOND);
  add(registry, &turns, labels, activity_turns(activity, loop));
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
    add(registry, &phase_time, with(labels, "phase", phase_names[phase]),
        activity_phase(activity, loop, phase) / SECOND);
}

static void add_stall(struct registry *registry, const struct stall *stall) {
  add_stalls(registry, stall->loop, stall->cause, (struct stall_totals){1, stall->duration});
  const struct process *process = stall->loop->process;
  g_autoptr(GArray) routes = requests_ranked(stall->requests, OF_REQUESTS);
  add_routes(registry, &route_stall_time, process, routes, stall->duration);
  if (stall->blame.culprit)
    add(registry, &culprit_time,
        function_labels(registry, process, "culprit", *stall->blame.culprit, CULPRITS_MAX),
        stall->duration / SECOND);
}

static void observe_waits(struct series *series, const struct distribution *waits) {
  series->count += waits->count;
  for (unsigned i = 0; i < waits->length; i++) {
    series->value += waits->sums[i] / SECOND;
    for (size_t at = 0; at < BOUND_COUNT && waits->sums[i] > bucket_bounds[at] * waits->counts[i];
         at++)
      series->above[at] += waits->counts[i];
  }
}

static void add_jobs(struct registry *registry, const struct process *process,
                     const struct job_kind *jobs) {
  const char *program = program_label(registry, process);
  const char *labels = say("%s,%s", program,
                           registry_label(registry, program, "kind",
                                          process_kind_name(process, jobs->number), KINDS_MAX));
  observe_waits(registry_series(registry, &pool_waits, labels), &jobs->waits);
  add(registry, &pool_jobs, labels, jobs->jobs);
  add(registry, &pool_work, labels, jobs->worked / SECOND);
}

static void add_slice(const struct slice *slice, void *registry) {
  FOR_EACH (const struct loop_slice, part, slice->loops) {
    const struct activity *activity = &part->activity;
    if (loop_is_judged(part->loop) &&
        activity_time(activity) + activity->spans.count + activity->turns > 0)
      add_loop(registry, part);
    if (loop_is_judged(part->loop) && part->busy.samples)
      add_profile(registry, part);
  }
  FOR_EACH_VALUE (const struct moment, moment, slice->timeline) {
    if (counted_stall(moment))
      add_stall(registry, moment->stall);
  }
  FOR_EACH (const struct job_kind, kind, slice->pool.kinds) {
    add_jobs(registry, slice->process, kind);
  }
  if (slice->cpu.length > 0)
    add(registry, &cpu_time, program_label(registry, slice->process), slice->cpu.total / SECOND);
  if (slice_ends_with(slice, ENDING_FULL_HEAP))
    add(registry, &heap_deaths, program_label(registry, slice->process), 1);
  if (slice->lost > 0)
    add(registry, &lost, program_label(registry, slice->process), slice->lost);
  say_forget();
}

struct slice_sink metrics_listener(struct registry *registry) {
  return (struct slice_sink){add_slice, registry, .moments = MOMENT_BIT(JUDGED)};
}

static void set_loop_gauges(struct registry *registry, const struct loop_slice *part) {
  const char *labels = loop_labels(registry, part->loop);
  const struct activity *activity = &part->activity;
  raise_to(registry, &utilization, labels, activity_utilization(activity));
  raise_to(registry, &delay_p50, labels, activity_lag(activity, 0.5) / SECOND);
  raise_to(registry, &delay_p90, labels, activity_lag(activity, 0.9) / SECOND);
  raise_to(registry, &delay_p99, labels, activity_lag(activity, 0.99) / SECOND);
  raise_to(registry, &delay_max, labels, activity_lag(activity, 1) / SECOND);
  const struct heap_event *heap = &part->loop->heap;
  if (heap->limit && !(part->loop->role == ROLE_WORKER && part->loop->end))
    raise_to(registry, &heap_used, labels, (double)heap->used / (double)heap->limit);
  const struct stall *stall = part->open_stall;
  bool is_startup = stall && stall->phase == STALL_PHASE_STARTUP;
  raise_to(registry, &blocked, labels,
           stall && stall->phase < PHASE_COUNT ? stall->duration / SECOND : 0);
  raise_to(registry, &starting, labels, is_startup ? stall->duration / SECOND : 0);
  // Prometheus sees a first stall as an increase only if it saw the zero before.
  for (enum cause cause = 0; cause <= CAUSE_UNKNOWN; cause++)
    add_stalls(registry, part->loop, cause, (struct stall_totals){0});
}

static void set_pool_gauges(struct registry *registry, const struct slice *recent,
                            const char *program) {
  if (recent->process->pool_size)
    add(registry, &pool_workers, program, recent->process->pool_size);
  raise_to(registry, &pool_depth, program, recent->pool.depth);
  raise_to(registry, &pool_max_depth, program, recent->pool.max_depth);
  raise_to(registry, &pool_oldest, program, oldest_wait(recent) / SECOND);
}

// The kernel adds up the time of every CPU on which the group was held back.
static void set_cpu_gauges(struct registry *registry, const struct cpu_use *use,
                           const char *program) {
  if (use->cpus > 0 && use->length > 0)
    raise_to(registry, &throttling, program, MIN(1, use->throttled / use->length));
  if (use->quota > 0)
    raise_to(registry, &cpu_quota, program, use->quota);
}

static void set_process_gauges(struct registry *registry, const struct follower *follower,
                               const struct followed_process *followed) {
  const char *program = program_label(registry, followed->process);
  bool is_running = followed->liveness == LIVENESS_RUNNING;
  add(registry, &lost, program, 0);
  if (followed->process->is_node)
    add(registry, &heap_deaths, program, 0);
  add(registry, &processes, with(program, "state", "running"), is_running);
  add(registry, &processes, with(program, "state", "silent"),
      followed->liveness == LIVENESS_SILENT && followed->silent_for < SILENCE_SHOWN);
  if (!is_running)
    return;
  struct slice *recent = follower_recent(follower, followed);
  FOR_EACH (const struct loop_slice, part, recent->loops) {
    if (loop_is_shown(part->loop))
      set_loop_gauges(registry, part);
  }
  if (!process_lacks(followed->process, FIGURE_POOL))
    set_pool_gauges(registry, recent, program);
  set_cpu_gauges(registry, &recent->cpu, program);
  slice_free(recent);
}

void metrics_set_gauges(struct registry *registry, const struct follower *follower) {
  add(registry, &readable, "", !follower->trouble);
  FOR_EACH (const struct followed_process, followed, follower->processes) {
    if (followed->process->is_described || followed->process->loops->len)
      set_process_gauges(registry, follower, followed);
  }
}

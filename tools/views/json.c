#include "views/json.h"

#include "analyze/shares.h"
#include "summary/cpu_wording.h"
#include "summary/wording.h"

json_t *json_figure(double value) {
  return isfinite(value) ? json_real(round(value * 1e6) / 1e6) : json_null();
}

json_t *json_milliseconds(double nanoseconds) {
  return json_figure(nanoseconds / MS);
}

json_t *json_clock(int64_t time) {
  return time ? json_string(say_iso(time)) : json_null();
}

static json_t *with_time(json_t *object, const char *key, const struct process *process,
                         uint64_t instant) {
  json_object_set_new(object, key, json_clock(instant ? process_clock(process, instant) : 0));
  return object;
}

static json_t *count(double value) {
  return isfinite(value) ? json_integer((json_int_t)MIN(value, 9e15)) : json_null();
}

static const char *or_null(const char *text) {
  return text && *text ? text : NULL;
}

json_t *json_frame(const struct frame *frame) {
  if (!frame)
    return json_null();
  return json_pack("{s:s, s:s?, s:o, s:o*, s:b, s:s*, s:o*}", "function", frame->function, "file",
                   frame->file, "line", count(frame->line ? frame->line : NAN), "column",
                   frame->column ? json_integer(frame->column) : NULL, "native", frame->is_native,
                   "package", frame->package, "async", frame->is_async ? json_true() : NULL);
}

static json_t *request_json(const struct request *request) {
  return request ? json_pack("{s:s, s:s}", "method", request->method, "route", request->route)
                 : json_null();
}

static json_t *request_shares_json(const GArray *requests) {
  json_t *list = json_array();
  g_autoptr(GArray) ranked = requests_ranked(requests, OF_REQUESTS);
  FOR_EACH_VALUE (const struct request_time, entry, ranked) {
    json_t *item = request_json(entry->request);
    json_object_set_new(item, "share", json_figure(entry->share));
    json_array_append_new(list, item);
  }
  return list;
}

// Adds the keys `request` and `requests`.
static json_t *with_requests(json_t *object, const GArray *requests) {
  json_object_set_new(object, "request", request_json(requests_main(requests, OF_REQUESTS)));
  json_object_set_new(object, "requests", request_shares_json(requests));
  return object;
}

static json_t *percentiles(const struct distribution *distribution, double unit) {
  return json_pack("{s:o, s:o, s:o}", "p50",
                   json_figure(distribution_percentile(distribution, 0.5) / unit), "p99",
                   json_figure(distribution_percentile(distribution, 0.99) / unit), "max",
                   json_figure(distribution_percentile(distribution, 1) / unit));
}

static json_t *lag(const struct activity *activity) {
  return json_pack("{s:o, s:o, s:o, s:o}", "p50", json_milliseconds(activity_lag(activity, 0.5)),
                   "p90", json_milliseconds(activity_lag(activity, 0.9)), "p99",
                   json_milliseconds(activity_lag(activity, 0.99)), "max",
                   json_milliseconds(activity_lag(activity, 1)));
}

static json_t *causes(enum cause main_cause, const double *times) {
  json_t *split = main_cause == CAUSE_UNKNOWN ? json_null() : json_object();
  for (enum cause cause = 0; main_cause != CAUSE_UNKNOWN && cause < CAUSE_COUNT; cause++)
    json_object_set_new(split, cause_names[cause], json_milliseconds(times[cause]));
  return split;
}

json_t *json_stall(const struct stall *stall) {
  json_t *stack = json_array();
  for (size_t i = 0; stall->blame.stack && i < stall->blame.stack->depth; i++)
    json_array_append_new(stack, json_frame(&stall->blame.stack->frames[i]));
  json_t *json = json_pack(
      "{s:o, s:o, s:s?, s:b, s:b, s:s?, s:o, s:s?, s:s?, s:s?, s:o, s:s?, s:o, s:s?}", "start_ms",
      json_milliseconds(process_offset(stall->loop->process, stall->start)), "duration_ms",
      json_milliseconds(stall->duration), "phase", stall_phase_name(stall, NULL), "finished",
      stall->finished, "counted", stall->counts, "cause", cause_name(stall->cause, NULL),
      "causes_ms", causes(stall->cause, stall->causes), "off_cpu", off_cpu_names[stall->off_cpu],
      "system_call", stall->call, "subject", stall->subject, "culprit",
      json_frame(stall->blame.culprit), "package", stall->blame.package, "stack", stack, "trigger",
      stall_trigger(stall));
  return with_requests(with_time(json, "time", stall->loop->process, stall->start),
                       stall->requests);
}

static json_t *poll_json(const struct activity *activity, const struct loop *loop) {
  return json_pack(
      "{s:o, s:o, s:{s:o, s:o, s:o}, s:o, s:{s:o, s:o, s:o}}", "calls",
      count(activity_turns(activity, loop)), "wait_ms", json_milliseconds(activity->waited),
      "timeout", "zero", count(activity_zero_timeouts(activity, loop)), "finite",
      count(activity->timeout_finite), "infinite", count(activity->timeout_infinite),
      "finite_timeout_ms", percentiles(&activity->timeouts, 1), "woken_by", "event",
      count(activity->woken_by_event), "timeout", count(activity_woken_by_timeout(activity, loop)),
      "signal", count(activity->woken_by_signal));
}

static json_t *heap_json(const struct loop_slice *part) {
  json_t *course = json_array();
  const struct heap_event *readings[HEAP_MILESTONES];
  for (size_t i = 0, total = heap_course_list(&part->heap, readings); i < total; i++)
    json_array_append_new(
        course, json_pack("{s:o, s:o, s:o, s:o}", "at_ms",
                          json_milliseconds(process_offset(part->loop->process, readings[i]->time)),
                          "used_bytes", count((double)readings[i]->used), "limit_bytes",
                          count((double)readings[i]->limit), "pauses_ms",
                          json_milliseconds((double)readings[i]->gc_clock)));
  return course;
}

static json_t *profile_json(const struct profile *profile) {
  enum { FUNCTIONS_LISTED = 50 };
  g_autoptr(GArray) functions = profile_functions(profile);
  g_autoptr(GArray) requests = profile_requests(profile);
  json_t *list = json_array();
  FOR_EACH_VALUE (const struct function_share, function, functions) {
    if (json_array_size(list) >= FUNCTIONS_LISTED && function->total < 0.01)
      continue;
    json_t *item = json_frame(function->frame);
    json_object_set_new(item, "self", json_figure(function->self));
    json_object_set_new(item, "total", json_figure(function->total));
    json_array_append_new(list, item);
  }
  return json_pack("{s:o, s:o, s:o, s:b, s:o, s:o}", "samples", count(profile->samples), "time_ms",
                   json_milliseconds(profile_time(profile)), "margin",
                   json_figure(profile_margin(profile)), "too_few_samples",
                   !profile_is_telling(profile), "functions", list, "routes",
                   request_shares_json(requests));
}

static json_t *loop_json(const struct loop_slice *part) {
  const struct loop *loop = part->loop;
  const struct activity *activity = &part->activity;
  json_t *phases = json_object();
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
    json_object_set_new(phases, phase_names[phase],
                        json_milliseconds(activity_phase(activity, loop, phase)));
  json_t *stalls = json_array();
  FOR_EACH (const struct stall, stall, part->stalls) {
    json_array_append_new(stalls, json_stall(stall));
  }
  return json_pack(
      "{s:s, s:b, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "role",
      role_names[loop->role], "judged", loop_is_judged(loop), "tid", (json_int_t)loop->tid, "turns",
      count(activity_turns(activity, loop)), "time_ms", json_milliseconds(activity_time(activity)),
      "startup_ms", json_milliseconds(loop->startup > 0 ? loop->startup : NAN), "utilization",
      json_figure(activity_utilization(activity)), "saturation",
      json_figure(activity_saturation(activity)), "lag_ms", lag(activity), "phases_ms", phases,
      "poll", poll_json(activity, loop), "timer_lateness_ms",
      percentiles(&activity->timer_lateness, MS), "heap", heap_json(part), "profile",
      profile_json(&part->busy), "stall_count", count(part->stall_count), "stalls", stalls);
}

static json_t *kind_json(const struct job_kind *kind) {
  const struct job *slowest = &kind->slowest;
  return json_pack(
      "{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "kind", kind->name, "jobs", count(kind->jobs),
      "cancelled", count(kind->cancelled), "wait_ms", percentiles(&kind->waits, MS), "run_ms",
      percentiles(&kind->runs, MS), "delivery_ms", percentiles(&kind->deliveries, MS), "slowest",
      slowest->id ? json_pack("{s:o, s:o, s:s?}", "run_ms", json_milliseconds(slowest->run),
                              "cpu_ms", json_milliseconds(slowest->cpu < 0 ? NAN : slowest->cpu),
                              "subject", slowest->subject)
                  : json_null());
}

static json_t *starvation_json(const struct starvation *victim) {
  json_t *behind = json_array();
  FOR_EACH_VALUE (const struct holder, holder, victim->behind) {
    json_t *json = json_pack("{s:s, s:o, s:o}", "kind", holder->kind->name, "share",
                             json_figure(holder->share), "site", json_frame(holder->site.culprit));
    json_array_append_new(behind, with_requests(json, holder->requests));
  }
  json_t *json =
      json_pack("{s:s, s:o, s:o, s:s, s:s?, s:o, s:o}", "kind", victim->kind->name, "jobs",
                count((double)victim->count), "wait_ms", json_milliseconds(victim->worst.wait),
                "reason", reason_names[victim->reason], "subject", victim->worst.subject, "site",
                json_frame(victim->site.culprit), "behind", behind);
  return with_requests(json, victim->requests);
}

static json_t *unfinished_json(const struct pool *pool, const struct job *job) {
  return json_pack("{s:s, s:s, s:o, s:s?, s:o}", "kind", pool_kind_of(pool, job)->name, "state",
                   job->state == JOB_QUEUED ? "queued" : "running", "age_ms",
                   json_milliseconds((double)job->wait + job->run), "subject", job->subject,
                   "request", request_json(process_job_request(pool->process, job->id)));
}

static json_t *what_if_json(const struct pool *pool, const struct what_if *what_if) {
  json_t *kinds = json_array();
  for (guint i = 0; i < pool->kinds->len; i++)
    if (!isnan(what_if->max_waits[i]))
      json_array_append_new(kinds,
                            json_pack("{s:s, s:o}", "kind",
                                      ((const struct job_kind *)pool->kinds->pdata[i])->name,
                                      "max_wait_ms", json_milliseconds(what_if->max_waits[i])));
  return json_pack("{s:i, s:o}", "size", (int)what_if->size, "kinds", kinds);
}

static json_t *pool_json(const struct pool *pool) {
  json_t *kinds = json_array();
  json_t *starved = json_array();
  json_t *unfinished = json_array();
  json_t *what_ifs = json_array();
  FOR_EACH (const struct job_kind, kind, pool->kinds) {
    json_array_append_new(kinds, kind_json(kind));
  }
  FOR_EACH (const struct starvation, victim, pool->victims) {
    if (pool->is_starved)
      json_array_append_new(starved, starvation_json(victim));
  }
  FOR_EACH_VALUE (const struct job, job, pool->unfinished) {
    json_array_append_new(unfinished, unfinished_json(pool, job));
  }
  FOR_EACH_VALUE (const struct what_if, what_if, pool->what_if) {
    json_array_append_new(what_ifs, what_if_json(pool, what_if));
  }
  return json_pack(
      "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:b}", "size",
      count(pool->size ? pool->size : NAN), "jobs", count(pool->jobs), "max_depth",
      count(pool->max_depth), "wait_p99_ms", json_milliseconds(pool->wait_p99), "kinds", kinds,
      "starved", starved, "unfinished", unfinished, "what_if", what_ifs, "recommended_size",
      count(pool->sufficient_size && !pool->is_cpu_bound ? pool->sufficient_size : NAN),
      "cpu_bound", pool->is_cpu_bound, "growing", pool->growing_for > 0);
}

static json_t *cpu_json(const struct cpu_use *use) {
  if (!use->length)
    return json_null();
  json_t *by = json_object();
  for (enum cpu_user user = 0; user < CPU_USER_COUNT; user++)
    json_object_set_new(by, cpu_user_names[user], json_milliseconds(use->by[user]));
  return json_pack("{s:o, s:o, s:o, s:o}", "total_ms", json_milliseconds(use->total), "threads_ms",
                   by, "quota", json_figure(use->quota ? use->quota : NAN), "throttled_ms",
                   json_milliseconds(use->cpus ? use->throttled : NAN));
}

static json_t *clock_steps_json(const struct process *process) {
  json_t *steps = json_array();
  FOR_EACH_VALUE (const struct clock_step, step, process->clock_steps) {
    json_t *json =
        json_pack("{s:o, s:o}", "at_ms", json_milliseconds(process_offset(process, step->instant)),
                  "step_ms", json_milliseconds(step->size));
    json_array_append_new(steps, with_time(json, "time", process, step->instant));
  }
  return steps;
}

static json_t *process_json(const struct process_summary *entry) {
  const struct process *process = entry->process;
  static const char *const endings[] = {NULL, "exit", "exec", "detach", "full heap"};
  json_t *unmeasured = json_array();
  json_t *reasons = json_object();
  FOR_EACH_VALUE (const struct gap, gap, process->gaps) {
    json_array_append_new(unmeasured, json_string(gap->name));
    json_object_set_new(reasons, gap->name, json_string(gap->why));
  }
  json_t *loops = json_array();
  FOR_EACH (const struct loop_slice, loop, entry->loops) {
    json_array_append_new(loops, loop_json(loop));
  }
  double known = process->is_described ? 1 : NAN;
  json_t *json = json_pack("{s:s?, s:o, s:o, s:o}", "service", say_service(process), "started",
                           json_clock(process_clock(process, process->start)), "ended",
                           json_clock(process_clock(process, process->end)), "clock_steps",
                           clock_steps_json(process));
  json_t *rest = json_pack(
      "{s:o, s:o, s:s?, s:s?, s:s?, s:s?, s:o, s:o, s:o, s:o, s:s?, s:o, s:o, s:o, s:o, s:o}",
      "pid", count(known * process->pid), "parent_pid", count(known * process->parent_pid), "host",
      or_null(process->host), "program", or_null(process->program), "script",
      or_null(process->script), "libuv", or_null(process->libuv), "cores",
      json_figure(known * process->cores), "start_ms",
      json_milliseconds(process_offset(process, process->start)), "end_ms",
      json_milliseconds(process_offset(process, process->end)), "detail_since_ms",
      json_milliseconds(process->detail_since ? process_offset(process, process->detail_since)
                                              : NAN),
      "ended_by", process->ending < G_N_ELEMENTS(endings) ? endings[process->ending] : NULL,
      "unmeasured", unmeasured, "unmeasured_because", reasons, "cpu", cpu_json(&entry->merged->cpu),
      "loops", loops, "pool", pool_json(&entry->pool));
  json_object_update(json, rest);
  json_decref(rest);
  return json;
}

static json_t *strings(const GPtrArray *texts) {
  json_t *array = json_array();
  FOR_EACH (const char, text, texts) {
    json_array_append_new(array, json_string(text));
  }
  return array;
}

json_t *json_finding(const struct finding *finding) {
  json_t *json =
      json_pack("{s:s, s:s, s:s, s:o, s:s, s:I, s:o, s:o}", "kind", finding->kind, "severity",
                severity_names[finding->severity], "summary", finding->summary, "details",
                strings(finding->details), "advice", finding->advice, "pid",
                (json_int_t)finding->process->pid, "at_ms",
                json_milliseconds(
                    finding->instant ? process_offset(finding->process, finding->instant) : NAN),
                "culprit", json_frame(finding->culprit));
  return with_time(json, "time", finding->process, finding->instant);
}

static json_t *callers_json(const struct stall_group *group) {
  json_t *list = json_array();
  g_autoptr(GArray) callers = shares_ranked(group->callers);
  FOR_EACH_VALUE (const struct share, caller, callers) {
    json_t *entry = json_frame(&caller->frame);
    json_object_set_new(entry, "share", json_figure(caller->time));
    json_array_append_new(list, entry);
  }
  return list;
}

static json_t *stalled_requests_json(const struct stall_group *group, enum request_sort sort) {
  json_t *list = json_array();
  g_autoptr(GArray) ranked = requests_ranked(group->requests, sort);
  FOR_EACH_VALUE (const struct request_time, entry, ranked) {
    json_t *item = sort == OF_REQUESTS ? request_json(entry->request)
                                       : json_pack("{s:s}", "trigger", entry->request->name);
    json_object_set_new(item, "stalls", count(entry->count));
    json_object_set_new(item, "total_ms", json_milliseconds(entry->time));
    json_array_append_new(list, item);
  }
  return list;
}

static json_t *culprit_json(const struct stall_group *group) {
  const struct blame *blame = &stall_group_example(group)->blame;
  return json_pack("{s:o, s:s?, s:s?, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "culprit",
                   json_frame(blame->culprit), "package", blame->package, "cause",
                   cause_name(group->cause, NULL), "stalls", count(group->count), "loops",
                   count(g_hash_table_size(group->loops)), "total_ms",
                   json_milliseconds(group->total), "max_ms",
                   json_milliseconds(group->longest->in_window), "causes_ms",
                   causes(group->cause, group->causes), "callers", callers_json(group), "requests",
                   stalled_requests_json(group, OF_REQUESTS), "triggers",
                   stalled_requests_json(group, OF_TRIGGERS));
}

json_t *json_report(const struct summary *summary) {
  json_t *findings = json_array();
  json_t *culprits = json_array();
  json_t *processes = json_array();
  FOR_EACH (const struct finding, finding, summary->findings) {
    json_array_append_new(findings, json_finding(finding));
  }
  FOR_EACH (const struct stall_group, group, summary->groups) {
    if (!group->is_below_threshold)
      json_array_append_new(culprits, culprit_json(group));
  }
  FOR_EACH (const struct process_summary, process, summary->processes) {
    json_array_append_new(processes, process_json(process));
  }
  return json_pack(
      "{s:i, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o}", "schema",
      JSON_SCHEMA, "verdict", summary_verdict(summary), "from", json_clock(summary->clock.first),
      "to", json_clock(summary->clock.last), "duration_ms", json_milliseconds(summary->duration),
      "lost_events", count((double)summary->lost_events), "lost_detail_events",
      count((double)summary->lost_detail), "damage", strings(summary->damage), "removed_until",
      json_clock(summary->analyzer->removed_until), "window_lacks_removed",
      summary_window_lacks_removed(summary), "lag_ms", lag(&summary->all_loops), "findings",
      findings, "culprits", culprits, "processes", processes);
}

void json_print(json_t *json, FILE *file) {
  json_dumpf(json, file, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
  fputc('\n', file);
  json_decref(json);
}

// Reads figures from a saved `report --json`. That has wall times and no allowances, so each figure
// is corrected by what its listed stalls show, and is a range where they do not show enough.
#include "summary/gate/allow.h"
#include "summary/gate/culprits.h"
#include "summary/gate/figures.h"
#include "summary/gate/selection.h"
#include "summary/gate/unjudgeable.h"
#include "summary/wording.h"

#define FOR_EACH_JSON(item, object, key)                                                           \
  for (size_t item##_index = 0;                                                                    \
       ((item) = json_array_get(json_object_get(object, key), item##_index)); item##_index++)

struct saved {
  struct figures *figures;
  const struct budget *budget;
  GPtrArray *scripts;
  bool excuses;
  bool has_left_out;    // a process
  bool has_tooling;     // mixed in with the project's time
  bool has_run;         // for more than start-up
  bool was_descheduled; // for long enough to be a finding, in spans that need not be listed
};

// A loop's listed stalls, as the report counted them and as the gate does.
struct listed {
  struct distribution wall, own;
  double set_aside;
};

static double time_at(const json_t *object, const char *group, const char *key) {
  return MS * number_at(group ? json_object_get(object, group) : object, key);
}

static bool has_text(const json_t *object, const char *key, const char *text) {
  return g_strcmp0(text_at(object, key), text) == 0;
}

static struct frame frame_of(const json_t *frame) {
  return (struct frame){text_at(frame, "function"), text_at(frame, "file"),
                        .line = (unsigned)json_integer_value(json_object_get(frame, "line"))};
}

static bool is_allowed(const struct budget *budget, const json_t *stall) {
  bool is_caller = false;
  const json_t *item;
  FOR_EACH_JSON(item, stall, "stack") {
    struct frame frame = frame_of(item);
    FOR_EACH (const char, entry, budget->allowed) {
      if (allow_covers(entry, &frame, is_caller))
        return true;
    }
    is_caller |= json_equal(item, json_object_get(stall, "culprit"));
  }
  return false;
}

static void take_culprit(const struct saved *saved, const json_t *object, double longest,
                         bool only_if_new) {
  struct frame culprit = frame_of(json_object_get(object, "culprit"));
  const char *name = culprit.function ? culprit_name(&culprit, saved->scripts) : NULL;
  if (name && longest >= 0 &&
      !(only_if_new && g_hash_table_contains(saved->figures->culprits, name)))
    figures_raise_culprit(saved->figures, name, &culprit, (struct bounds){longest, longest});
}

static double own_length(const struct budget *budget, const json_t *stall) {
  const struct analyzer_options *analysis = &budget->analysis;
  double wall = time_at(stall, NULL, "duration_ms");
  double start = time_at(stall, NULL, "start_ms");
  bool is_past_startup =
      has_text(stall, "phase", "startup") && json_is_true(json_object_get(stall, "finished"));
  if ((is_past_startup && !analysis->count_startup) || is_allowed(budget, stall))
    return 0;
  double inside = fmin(start + wall, analysis->to ? analysis->to : INFINITY) -
                  (analysis->from ? fmax(start, analysis->from) : start);
  double excused =
      analysis->excuse_descheduled ? fmax(0, time_at(stall, "causes_ms", "descheduled")) : 0;
  return fmax(0, wall - excused) * fmax(0, inside / wall);
}

static struct listed list_stalls(const struct saved *saved, const json_t *loop) {
  struct listed listed = {0};
  const json_t *stall;
  if (!saved->budget)
    return listed;
  FOR_EACH_JSON(stall, loop, "stalls") {
    bool was_counted = !json_is_false(json_object_get(stall, "counted"));
    double wall = was_counted ? fmax(0, time_at(stall, NULL, "duration_ms")) : 0;
    double own = own_length(saved->budget, stall);
    distribution_add(&listed.wall, wall);
    distribution_add(&listed.own, own);
    listed.set_aside += wall - own;
    take_culprit(saved, stall, own, false);
  }
  return listed;
}

// `wall` is the report's figure, of which the listed stalls alone would make `of_wall`.
static struct bounds corrected(const struct saved *saved, double wall, double of_wall,
                               double of_own) {
  double estimate = fmax(of_own, wall - of_wall + of_own);
  return (struct bounds){saved->was_descheduled ? of_own : estimate, estimate};
}

static void raise_exactly(const struct saved *saved, enum worst figure, double value) {
  bounds_raise(&saved->figures->all[figure], (struct bounds){value, value});
}

static void take_lags(const struct saved *saved, const json_t *loop, const struct listed *listed,
                      double time, double own_time) {
  static const struct {
    enum worst name;
    const char *key;
    double share;
  } lags[] = {{WORST_LAG_P50, "p50", 0.5},
              {WORST_LAG_P90, "p90", 0.9},
              {WORST_LAG_P99, "p99", 0.99},
              {WORST_LAG, "max", 1}};
  for (size_t i = 0; i < G_N_ELEMENTS(lags); i++) {
    double wall = time_at(loop, "lag_ms", lags[i].key);
    double of_wall = distribution_lag(&listed->wall, time, lags[i].share);
    struct bounds lag =
        corrected(saved, wall, of_wall, distribution_lag(&listed->own, own_time, lags[i].share));
    // Stalls that no longer count may have hidden spans that were too short to be listed.
    if (saved->budget && of_wall > 0)
      lag.most = fmax(lag.most, fmin(wall, budget_stall(saved->budget)));
    if (!isnan(wall))
      bounds_raise(&saved->figures->all[lags[i].name], lag);
  }
}

static void take_loop(struct saved *saved, const json_t *loop) {
  double time = time_at(loop, NULL, "time_ms");
  if (!(time > 0) || json_is_false(json_object_get(loop, "judged")) ||
      !(has_text(loop, "role", "main") || has_text(loop, "role", "worker")))
    return;
  saved->has_run |= !is_nearly_all_startup(time_at(loop, NULL, "startup_ms"), time);
  struct listed listed = list_stalls(saved, loop);
  double own_time = fmax(1, time - listed.set_aside);
  take_lags(saved, loop, &listed, time, own_time);
  bounds_raise(&saved->figures->all[WORST_SATURATION],
               corrected(saved, number_at(loop, "saturation"),
                         distribution_excess(&listed.wall, SATURATED_LAG) / time,
                         distribution_excess(&listed.own, SATURATED_LAG) / own_time));
  raise_exactly(saved, WORST_UTILIZATION,
                (number_at(loop, "utilization") * time - listed.set_aside) / own_time);
  distribution_clear(&listed.wall);
  distribution_clear(&listed.own);
}

// The share of their rightful CPU that the pool's slowest computing job got.
static double pool_speed(const json_t *process, const json_t *pool) {
  double size = number_at(pool, "size");
  double rightful = fmin(size, number_at(process, "cores")) / size;
  double speed = 1;
  const json_t *kind;
  FOR_EACH_JSON(kind, pool, "kinds") {
    const char *name = text_at(kind, "kind");
    double run = time_at(kind, "slowest", "run_ms");
    if (name && (g_str_has_prefix(name, "crypto.") || g_str_equal(name, "zlib")))
      speed = fmin(speed, time_at(kind, "slowest", "cpu_ms") / run / rightful);
  }
  return speed;
}

static void take_pool(const struct saved *saved, const json_t *process) {
  const json_t *pool = json_object_get(process, "pool");
  double speed = saved->excuses ? pool_speed(process, pool) : 1;
  raise_exactly(saved, WORST_DEPTH, number_at(pool, "max_depth"));
  raise_exactly(saved, WORST_WAIT_P99, time_at(pool, NULL, "wait_p99_ms"));
  const json_t *kind;
  FOR_EACH_JSON(kind, pool, "kinds") {
    double wall = time_at(kind, "wait_ms", "max");
    struct bounds wait = {wall * speed, wall};
    bounds_raise(&saved->figures->all[WORST_OWN_WAIT], wait);
    raise_exactly(saved, WORST_WAIT, wall);
    bounds_raise_in(saved->figures->kinds, text_intern(text_at(kind, "kind")), wait);
  }
}

static void take_gaps(const struct saved *saved, const json_t *process) {
  const json_t *gap;
  FOR_EACH_JSON(gap, process, "unmeasured") {
    const char *name = json_is_string(gap) ? json_string_value(gap) : "";
    const char *unjudgeable = say("Unmeasured: %s.", name);
    if (gap_bears_on(gap_named(name), &(struct limit){METRIC_STALL, .phase = ANY_PHASE},
                     saved->budget))
      saved->figures->loop_unjudgeable = unjudgeable;
    if (gap_bears_on(gap_named(name), &(struct limit){METRIC_POOL_WAIT, .phase = ANY_PHASE},
                     saved->budget))
      saved->figures->pool_unjudgeable = unjudgeable;
  }
}

static const char *text_or_empty(const json_t *object, const char *key) {
  const char *text = text_at(object, key);
  return text ? text : "";
}

static bool runs_tests(const struct budget *budget, const json_t *process) {
  struct tooling *tooling = tooling_new(budget->tools);
  bool is_runner = tooling_script_is_runner(tooling, text_or_empty(process, "script"));
  tooling_free(tooling);
  return is_runner;
}

static bool admit_process(struct saved *saved, const json_t *json) {
  struct process process = {.pid = (uint32_t)json_integer_value(json_object_get(json, "pid")),
                            .program = text_or_empty(json, "program"),
                            .script = text_or_empty(json, "script"),
                            .directory = "",
                            .is_described = true};
  bool is_judged = process_is_judged(saved->budget, &process);
  saved->has_left_out |= !is_judged;
  saved->has_tooling |=
      is_judged && !saved->budget->judges_tooling && runs_tests(saved->budget, json);
  return is_judged;
}

static const char *unjudgeable_by_report(const struct saved *saved, const json_t *report) {
  if (json_array_size(json_object_get(report, "damage")))
    return "It was made from a damaged trace.";
  if (json_is_true(json_object_get(report, "window_lacks_removed")))
    return "Part of its time was removed at the folder's cap.";
  if (saved->has_tooling)
    return "A saved report does not tell a test runner's time from your code's. Use its trace.";
  // A report that does not say how many were detail may have lost any.
  if (number_at(report, "lost_events") > fmax(0, number_at(report, "lost_detail_events")))
    return "Events were lost from its trace.";
  if (isnan(saved->figures->all[WORST_LAG].most))
    return "No loop ran in it.";
  return saved->has_run ? NULL : "It was nearly all start-up.";
}

void figures_of_report(struct figures *figures, const json_t *report, const struct budget *budget) {
  g_autoptr(GPtrArray) scripts = g_ptr_array_new();
  struct saved saved = {figures, budget, scripts,
                        .excuses = budget && budget->analysis.excuse_descheduled};
  const json_t *item;
  const json_t *loop;
  FOR_EACH_JSON(item, report, "findings") {
    saved.was_descheduled |= saved.excuses && has_text(item, "kind", "descheduled");
  }
  FOR_EACH_JSON(item, report, "processes") {
    g_ptr_array_add(scripts, (void *)text_or_empty(item, "script"));
  }
  FOR_EACH_JSON(item, report, "processes") {
    if (budget && !admit_process(&saved, item))
      continue;
    FOR_EACH_JSON(loop, item, "loops") {
      take_loop(&saved, loop);
    }
    take_pool(&saved, item);
    if (budget)
      take_gaps(&saved, item);
  }
  // Those that a loop with very many stalls had no room to list.
  FOR_EACH_JSON(item, report, "culprits") {
    if (!saved.has_left_out)
      take_culprit(&saved, item, time_at(item, NULL, "max_ms"), true);
  }
  const char *unjudgeable = unjudgeable_by_report(&saved, report);
  if (unjudgeable)
    figures->loop_unjudgeable = figures->pool_unjudgeable = unjudgeable;
}

#include "views/html/comparison.h"

#include <glib.h>
#include <math.h>

enum { CULPRITS_MAX = 200 };

struct totals {
  double lag_p99, lag_max, stalls, saturation, utilization, pool_wait_p99, pool_wait_max,
      pool_depth;
};

static double number_in(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *text_in(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static json_t *number_or_null(double value) {
  return isfinite(value) ? json_real(value) : json_null();
}

static void keep_worst(double *worst, const json_t *object, const char *key) {
  *worst = fmax(*worst, number_in(object, key));
}

static void add_loop(struct totals *totals, const json_t *loop) {
  const char *role = text_in(loop, "role");
  if (g_strcmp0(role, "main") != 0 && g_strcmp0(role, "worker") != 0)
    return;
  keep_worst(&totals->lag_p99, json_object_get(loop, "lag_ms"), "p99");
  keep_worst(&totals->lag_max, json_object_get(loop, "lag_ms"), "max");
  keep_worst(&totals->saturation, loop, "saturation");
  keep_worst(&totals->utilization, loop, "utilization");
}

static void add_process(struct totals *totals, const json_t *process) {
  const json_t *loops = json_object_get(process, "loops");
  const json_t *pool = json_object_get(process, "pool");
  const json_t *kinds = json_object_get(pool, "kinds");
  for (size_t i = 0; i < json_array_size(loops); i++)
    add_loop(totals, json_array_get(loops, i));
  for (size_t i = 0; i < json_array_size(kinds); i++)
    keep_worst(&totals->pool_wait_max, json_object_get(json_array_get(kinds, i), "wait_ms"), "max");
  keep_worst(&totals->pool_wait_p99, pool, "wait_p99_ms");
  keep_worst(&totals->pool_depth, pool, "max_depth");
}

static json_t *culprit_json(const json_t *group) {
  const json_t *frame = json_object_get(group, "culprit");
  return json_pack("{s:s?, s:s?, s:s?, s:o, s:o}", "function", text_in(frame, "function"), "file",
                   text_in(frame, "file"), "cause", text_in(group, "cause"), "stalls",
                   number_or_null(number_in(group, "stalls")), "total_ms",
                   number_or_null(number_in(group, "total_ms")));
}

static json_t *totals_json(const struct totals *totals) {
  return json_pack(
      "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "lag_p99", number_or_null(totals->lag_p99),
      "lag_max", number_or_null(totals->lag_max), "stalls", number_or_null(totals->stalls),
      "saturation", number_or_null(totals->saturation), "utilization",
      number_or_null(totals->utilization), "pool_wait_p99", number_or_null(totals->pool_wait_p99),
      "pool_wait_max", number_or_null(totals->pool_wait_max), "pool_depth",
      number_or_null(totals->pool_depth));
}

json_t *comparison_side(const json_t *report) {
  const json_t *processes = json_object_get(report, "processes");
  const json_t *groups = json_object_get(report, "culprits");
  struct totals totals = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
  for (size_t i = 0; i < json_array_size(processes); i++)
    add_process(&totals, json_array_get(processes, i));
  json_t *culprits = json_array();
  totals.stalls = json_is_array(groups) && !isnan(totals.lag_max) ? 0 : NAN;
  for (size_t i = 0; i < json_array_size(groups); i++) {
    totals.stalls += number_in(json_array_get(groups, i), "stalls");
    if (i < CULPRITS_MAX)
      json_array_append_new(culprits, culprit_json(json_array_get(groups, i)));
  }
  return json_pack("{s:s?, s:o, s:o, s:o, s:b}", "verdict", text_in(report, "verdict"),
                   "duration_ms", number_or_null(number_in(report, "duration_ms")), "totals",
                   totals_json(&totals), "culprits", culprits, "has_more_culprits",
                   json_array_size(groups) > CULPRITS_MAX);
}

#include "views/html/comparison.h"

#include "summary/gate/figures.h"
#include "views/json.h"

enum { CULPRITS_MAX = 200 };

static json_t *culprit_json(const json_t *group) {
  const json_t *frame = json_object_get(group, "culprit");
  return json_pack("{s:s?, s:s?, s:s?, s:o, s:o}", "function", text_at(frame, "function"), "file",
                   text_at(frame, "file"), "cause", text_at(group, "cause"), "stalls",
                   json_figure(number_at(group, "stalls")), "total_ms",
                   json_figure(number_at(group, "total_ms")));
}

static json_t *totals_json(const double worst[WORST_COUNT], double stalls) {
  return json_pack(
      "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "lag_p99",
      json_milliseconds(worst[WORST_LAG_P99]), "lag_max", json_milliseconds(worst[WORST_LAG]),
      "stalls", json_figure(stalls), "saturation", json_figure(worst[WORST_SATURATION]),
      "utilization", json_figure(worst[WORST_UTILIZATION]), "pool_wait_p99",
      json_milliseconds(worst[WORST_WAIT_P99]), "pool_wait_max",
      json_milliseconds(worst[WORST_WAIT]), "pool_depth", json_figure(worst[WORST_DEPTH]));
}

json_t *comparison_side(const json_t *report, const double worst[WORST_COUNT], double stalls) {
  const json_t *groups = json_object_get(report, "culprits");
  json_t *culprits = json_array();
  for (size_t i = 0; i < MIN(json_array_size(groups), CULPRITS_MAX); i++)
    json_array_append_new(culprits, culprit_json(json_array_get(groups, i)));
  return json_pack("{s:s?, s:o, s:o, s:o, s:b}", "verdict", text_at(report, "verdict"),
                   "duration_ms", json_figure(number_at(report, "duration_ms")), "totals",
                   totals_json(worst, stalls), "culprits", culprits, "has_more_culprits",
                   json_array_size(groups) > CULPRITS_MAX);
}

json_t *comparison_side_of_saved(const json_t *report) {
  struct figures figures;
  figures_init(&figures);
  figures_of_report(&figures, report, NULL);
  double worst[WORST_COUNT];
  for (int i = 0; i < WORST_COUNT; i++)
    worst[i] = figures.all[i].most;
  figures_clear(&figures);
  const json_t *groups = json_object_get(report, "culprits");
  double stalls = json_is_array(groups) && !isnan(worst[WORST_LAG]) ? 0 : NAN;
  for (size_t i = 0; i < json_array_size(groups); i++)
    stalls += number_at(json_array_get(groups, i), "stalls");
  return comparison_side(report, worst, stalls);
}

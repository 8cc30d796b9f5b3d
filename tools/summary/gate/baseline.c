#include "summary/gate/baseline.h"

#include <math.h>

#include "summary/wording.h"
#include "summary/gate/explain.h"
#include "summary/gate/judge.h"
#include "summary/load.h"

enum { CULPRITS_SHOWN = 10 };

struct comparison {
  struct verdict *verdict;
  const struct judged_run *run;
  const struct figures *before;
  struct figures now;
};

bool baseline_load(struct figures *baseline, const struct budget *budget) {
  if (g_file_test(budget->baseline, G_FILE_TEST_IS_REGULAR)) {
    json_t *report = analysis_load_baseline(budget->baseline, &budget->analysis);
    if (!report)
      return false;
    figures_of_report(baseline, report, budget);
    json_decref(report);
    return true;
  }
  struct judged_run *run = run_load(budget, (char *[]){(char *)budget->baseline}, 1);
  if (!run)
    return false;
  figures_of_run(baseline, run);
  run_free(run);
  return true;
}

static double most_accepted(const struct budget *budget, enum unit unit, double before) {
  double floor = unit == UNIT_TIME    ? budget->time_floor
                 : unit == UNIT_SHARE ? budget->share_floor
                                      : 4;
  return before + MAX(before * budget->tolerance, floor);
}

static const char *say_figure(enum unit unit, struct figure figure) {
  const char *least = say_amount(unit, figure.least, NAN);
  const char *most = say_amount(unit, figure.most, NAN);
  if (isnan(figure.most))
    return "not measured";
  return g_str_equal(least, most) ? most : say("%s to %s", least, most);
}

static const char *reason_for(const struct reading *reading, const char *baseline_doubt) {
  if (reading->doubt)
    return reading->doubt;
  if (baseline_doubt)
    return say("The baseline cannot be relied on. %s", baseline_doubt);
  return "The saved report does not say how much of its wall time would count now. Use its trace "
         "as the baseline, or save it again on a quiet machine.";
}

// `before` may be too low if it is in doubt, so that not even a rise is proven then.
static void compare(const struct comparison *comparison, const char *name,
                    const struct limit *limit, const struct reading *reading,
                    struct figure before) {
  const struct budget *budget = comparison->run->budget;
  enum unit unit = metric_unit(limit->metric);
  const char *doubt = metric_is_of_pool(limit->metric) ? comparison->before->pool_doubt
                                                       : comparison->before->loop_doubt;
  double most = most_accepted(budget, unit, before.most);
  enum outcome outcome =
      doubt ? OUTCOME_UNKNOWN
            : judge_reading(reading, most_accepted(budget, unit, before.least), most);
  struct result *result = verdict_add(
      comparison->verdict, outcome, say("baseline %s", name),
      say("%s, was %s, %s %s", say_reading(limit->metric, reading, most), say_figure(unit, before),
          outcome == OUTCOME_FAILED ? "over the limit of" : "limit",
          say_amount(unit, most, reading->value)));
  if (outcome == OUTCOME_FAILED)
    explain(result, comparison->run, limit, reading);
  else if (outcome == OUTCOME_UNKNOWN)
    remark_add(result->remarks, "reason", reason_for(reading, doubt));
}

static void compare_metric(const struct comparison *comparison, const char *name,
                           enum metric metric, struct figure before) {
  struct limit limit = {metric, .phase = ANY_PHASE};
  struct reading reading = reading_of(comparison->run, &limit, NULL);
  compare(comparison, name, &limit, &reading, before);
}

static int compare_by_figure(const void *a, const void *b, void *table) {
  int order = descending(((const struct figure *)g_hash_table_lookup(table, a))->most,
                         ((const struct figure *)g_hash_table_lookup(table, b))->most);
  return order ? order : g_strcmp0(a, b);
}

static GList *worst_first(GHashTable *table) {
  return g_list_sort_with_data(g_hash_table_get_keys(table), compare_by_figure, table);
}

// A pool that neither run used has nothing to compare. One that only the baseline left unused had
// no wait then.
static void compare_pool(const struct comparison *comparison) {
  struct figure before = comparison->before->all[FIGURE_POOL_WAIT];
  if (isnan(before.most) && isnan(comparison->now.all[FIGURE_POOL_WAIT].most) &&
      !comparison->now.pool_doubt)
    return;
  figure_raise(&before, (struct figure){0, 0});
  struct limit limit = {METRIC_POOL_WAIT, .phase = ANY_PHASE};
  struct reading reading = reading_of(comparison->run, &limit, NULL);
  if (isnan(reading.value) && !comparison->now.pool_doubt)
    reading.doubt = "The baseline used the pool, and this run did not. Give both the same work.";
  compare(comparison, "pool wait", &limit, &reading, before);
}

static bool has_risen(const struct budget *budget, const struct figure *before, double now) {
  return now > most_accepted(budget, UNIT_TIME, before->most);
}

// The longest wait of all can stay as it was while a quick job comes to wait as long.
static void compare_kinds(const struct comparison *comparison) {
  g_autoptr(GList) names = worst_first(comparison->now.kinds);
  for (const GList *name = names; name; name = name->next) {
    const struct figure *before = g_hash_table_lookup(comparison->before->kinds, name->data);
    const struct figure *now = g_hash_table_lookup(comparison->now.kinds, name->data);
    struct limit limit = {METRIC_POOL_WAIT, name->data, .phase = ANY_PHASE};
    if (!before || !has_risen(comparison->run->budget, before, now->most))
      continue;
    struct reading reading = reading_of(comparison->run, &limit, NULL);
    compare(comparison, say("pool wait for %s", limit.scope), &limit, &reading, *before);
  }
}

// The baseline's stalls that this run lacks, longest first.
static GList *culprits_gone(const struct comparison *comparison) {
  GList *gone = NULL;
  g_autoptr(GList) names = worst_first(comparison->before->culprits);
  for (const GList *name = names; name; name = name->next) {
    const struct figure *before = g_hash_table_lookup(comparison->before->culprits, name->data);
    if (before->most >= budget_stall(comparison->run->budget) &&
        !g_hash_table_contains(comparison->now.culprits, name->data))
      gone = g_list_prepend(gone, name->data);
  }
  return g_list_reverse(gone);
}

// A culprit is held to its own past. A new one takes the place of one that has gone, as after a
// rename; failing that, it may have been just short of a stall.
static struct figure past_of(const struct comparison *comparison, const char *name, GList **gone) {
  double unlisted =
      fmin(budget_stall(comparison->run->budget), comparison->before->all[FIGURE_STALL].most);
  struct figure past = {unlisted, unlisted};
  const struct figure *known = g_hash_table_lookup(comparison->before->culprits, name);
  if (!known && *gone) {
    known = g_hash_table_lookup(comparison->before->culprits, (*gone)->data);
    *gone = (*gone)->next;
  }
  if (known)
    figure_raise(&past, *known);
  return past;
}

static void compare_culprit(const struct comparison *comparison, const char *name, GList **gone) {
  const struct charge *charge = g_hash_table_lookup(comparison->run->culprits, name);
  const struct stall *stall = charge->stall;
  if (charge->length < budget_stall(comparison->run->budget))
    return;
  bool is_new = !g_hash_table_contains(comparison->before->culprits, name);
  struct figure past = past_of(comparison, name, gone);
  struct reading reading = {charge->length, charge->length, .process = stall->loop->process,
                            .loop = stall->loop, .stall = stall};
  if (is_new)
    remark_add(comparison->verdict->notes, "new",
               say("%s stalls for %s", say_frame(reading.process, stall->blame.culprit),
                   say_time(charge->length)));
  if (has_risen(comparison->run->budget, &past, charge->length))
    compare(comparison, say("%s %s", is_new ? "new culprit" : "culprit", name),
            &(struct limit){METRIC_STALL, .phase = ANY_PHASE}, &reading, past);
}

static void compare_culprits(const struct comparison *comparison) {
  g_autoptr(GList) names = worst_first(comparison->now.culprits);
  g_autoptr(GList) gone = culprits_gone(comparison);
  GList *unclaimed = gone;
  guint first = comparison->verdict->results->len;
  for (const GList *name = names;
       name && comparison->verdict->results->len - first < CULPRITS_SHOWN; name = name->next)
    compare_culprit(comparison, name->data, &unclaimed);
  int shown = 0;
  for (const GList *name = gone; name && shown++ < CULPRITS_SHOWN; name = name->next) {
    const struct figure *before = g_hash_table_lookup(comparison->before->culprits, name->data);
    remark_add(comparison->verdict->notes, "gone",
               say("%s stalled for %s", (const char *)name->data, say_time(before->most)));
  }
}

// These follow the load and the machine's speed too closely to fail a build by themselves.
static void note_moves(const struct comparison *comparison) {
  static const struct {
    const char *name;
    enum figure_name figure;
    enum unit unit;
  } shown[] = {{"lag p50", FIGURE_LAG_P50, UNIT_TIME},
               {"lag p90", FIGURE_LAG_P90, UNIT_TIME},
               {"utilization", FIGURE_UTILIZATION, UNIT_SHARE},
               {"pool depth", FIGURE_POOL_DEPTH, UNIT_COUNT}};
  const struct budget *budget = comparison->run->budget;
  for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
    struct figure before = comparison->before->all[shown[i].figure];
    struct figure now = comparison->now.all[shown[i].figure];
    if (now.most > most_accepted(budget, shown[i].unit, before.most) ||
        before.least > most_accepted(budget, shown[i].unit, now.most))
      remark_add(comparison->verdict->notes, "moved",
                 say("%s is %s, was %s", shown[i].name, say_figure(shown[i].unit, now),
                     say_figure(shown[i].unit, before)));
  }
}

void baseline_judge(struct verdict *verdict, const struct judged_run *run,
                    const struct figures *baseline) {
  struct comparison comparison = {.verdict = verdict, .run = run, .before = baseline};
  figures_init(&comparison.now);
  figures_of_run(&comparison.now, run);
  compare_metric(&comparison, "longest stall", METRIC_STALL, baseline->all[FIGURE_STALL]);
  compare_metric(&comparison, "lag p99", METRIC_LAG, baseline->all[FIGURE_LAG_P99]);
  compare_metric(&comparison, "saturation", METRIC_SATURATION, baseline->all[FIGURE_SATURATION]);
  compare_pool(&comparison);
  compare_kinds(&comparison);
  compare_culprits(&comparison);
  note_moves(&comparison);
  figures_clear(&comparison.now);
}

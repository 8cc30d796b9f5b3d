#include "summary/gate/baseline.h"

#include "summary/gate/callers.h"
#include "summary/gate/culprits.h"
#include "summary/gate/explain.h"
#include "summary/gate/judge.h"
#include "summary/load.h"
#include "summary/window.h"
#include "summary/wording.h"

enum { CULPRITS_SHOWN = 50 };

struct comparison {
  struct verdict *verdict;
  const struct judged_run *run;
  const struct figures *before;
  struct figures now;
  GHashTable *risen; // the stalls of the culprits that did not pass
};

bool baseline_load(struct figures *baseline, const struct budget *budget) {
  if (g_file_test(budget->baseline, G_FILE_TEST_IS_REGULAR)) {
    json_t *report = saved_report_load(budget->baseline);
    if (!report)
      return false;
    figures_of_report(baseline, report, budget);
    json_decref(report);
    return true;
  }
  struct budget untimed = *budget;
  window_drop_times(&untimed.analysis);
  struct judged_run *run = run_load(&untimed, (char *[]){(char *)budget->baseline}, 1);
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
  double most = before + MAX(before * budget->tolerance, floor);
  return unit == UNIT_SHARE && most > 1 ? 1 : most;
}

// Short spans of a test runner escape the samples, and come and go from run to run.
static double most_in_run(const struct judged_run *run, enum metric metric, double before) {
  double most = most_accepted(run->budget, metric_unit(metric), before);
  return run->is_test_run && metric_unit(metric) == UNIT_TIME && most < DEFAULT_STALL_NS
             ? DEFAULT_STALL_NS
             : most;
}

static const char *say_figure(enum unit unit, struct bounds figure) {
  const char *least = say_amount(unit, figure.least, NAN);
  const char *most = say_amount(unit, figure.most, NAN);
  if (isnan(figure.most))
    return "not measured";
  return g_str_equal(least, most) ? most : say("%s to %s", least, most);
}

static const char *reason_for(const struct reading *reading, const char *baseline_unjudgeable) {
  if (reading->unjudgeable)
    return reading->unjudgeable;
  if (baseline_unjudgeable)
    return say("The baseline cannot be relied on. %s", baseline_unjudgeable);
  return "The saved report does not say how much of its wall time would count now. Use its trace "
         "as the baseline, or save it again on a quiet machine.";
}

// `before` may be too low if it is in doubt, so that not even a rise is proven then. Where it is no
// measurement but only what the limit starts from, `instead` says so.
static void compare(const struct comparison *comparison, const char *name,
                    const struct limit *limit, const struct reading *reading, struct bounds before,
                    const char *instead) {
  enum unit unit = metric_unit(limit->metric);
  const char *unjudgeable = metric_is_of_pool(limit->metric) ? comparison->before->pool_unjudgeable
                                                             : comparison->before->loop_unjudgeable;
  double most = most_in_run(comparison->run, limit->metric, before.most);
  enum outcome outcome =
      unjudgeable
          ? OUTCOME_UNKNOWN
          : judge_reading(reading, most_in_run(comparison->run, limit->metric, before.least), most);
  struct result *result = verdict_add(
      comparison->verdict, outcome, say("baseline %s", name),
      say("%s, %s%s", say_reading(limit->metric, reading, most),
          instead ? instead : say("was %s", say_figure(unit, before)),
          isnan(most) ? ""
                      : say(", %s %s", outcome == OUTCOME_FAILED ? "over the limit of" : "limit",
                            say_amount(unit, most, reading->value))));
  result_set_figures(result, limit->metric, reading, most);
  if (outcome == OUTCOME_FAILED)
    explain(result, comparison->run, limit, reading);
  else if (outcome == OUTCOME_UNKNOWN)
    remark_add(result->remarks, "reason", reason_for(reading, unjudgeable));
}

static void compare_metric(const struct comparison *comparison, const char *name,
                           enum metric metric, struct bounds before) {
  struct limit limit = {metric, .phase = ANY_PHASE};
  struct reading reading = reading_of(comparison->run, &limit, NULL);
  compare(comparison, name, &limit, &reading, before, NULL);
}

static int compare_by_figure(const void *a, const void *b, void *table) {
  int order = descending(((const struct bounds *)g_hash_table_lookup(table, a))->most,
                         ((const struct bounds *)g_hash_table_lookup(table, b))->most);
  return order ? order : g_strcmp0(a, b);
}

static GList *worst_first(GHashTable *table) {
  return g_list_sort_with_data(g_hash_table_get_keys(table), compare_by_figure, table);
}

// A pool that neither run used has nothing to compare. One that only the baseline left unused had
// no wait then.
static void compare_pool(const struct comparison *comparison) {
  struct bounds before = comparison->before->all[WORST_OWN_WAIT];
  if (isnan(before.most) && isnan(comparison->now.all[WORST_OWN_WAIT].most) &&
      !comparison->now.pool_unjudgeable)
    return;
  const char *instead = isnan(before.most) ? "no job was seen in the baseline" : NULL;
  bounds_raise(&before, (struct bounds){0, 0});
  struct limit limit = {METRIC_POOL_WAIT, .phase = ANY_PHASE};
  struct reading reading = reading_of(comparison->run, &limit, NULL);
  if (isnan(reading.value) && !comparison->now.pool_unjudgeable)
    reading.unjudgeable =
        "The baseline used the pool, and this run did not. Give both the same work.";
  compare(comparison, "pool wait", &limit, &reading, before, instead);
}

static bool has_risen(const struct budget *budget, const struct bounds *before, double now) {
  return now > most_accepted(budget, UNIT_TIME, before->most);
}

// The longest wait of all can stay as it was while a quick job comes to wait as long.
static void compare_kinds(const struct comparison *comparison) {
  g_autoptr(GList) names = worst_first(comparison->now.kinds);
  for (const GList *name = names; name; name = name->next) {
    const struct bounds *before = g_hash_table_lookup(comparison->before->kinds, name->data);
    const struct bounds *now = g_hash_table_lookup(comparison->now.kinds, name->data);
    struct limit limit = {METRIC_POOL_WAIT, name->data, .phase = ANY_PHASE};
    if (!before || !has_risen(comparison->run->budget, before, now->most))
      continue;
    struct reading reading = reading_of(comparison->run, &limit, NULL);
    compare(comparison, say("pool wait for %s", limit.scope), &limit, &reading, *before, NULL);
  }
}

// The baseline's stalls that this run lacks, longest first.
static GList *culprits_gone(const struct comparison *comparison) {
  GList *gone = NULL;
  g_autoptr(GList) names = worst_first(comparison->before->culprits);
  for (const GList *name = names; name; name = name->next) {
    const struct bounds *before = g_hash_table_lookup(comparison->before->culprits, name->data);
    if (before->most >= budget_stall(comparison->run->budget) &&
        !g_hash_table_contains(comparison->now.culprits, name->data))
      gone = g_list_prepend(gone, name->data);
  }
  return g_list_reverse(gone);
}

// A culprit that has gone from the very line of a new one was renamed. Each is claimed once.
static const struct known_culprit *claim_renamed(const struct comparison *comparison,
                                                 const char *new_name, unsigned line,
                                                 GList **gone) {
  for (GList *name = *gone; name; name = name->next) {
    const struct known_culprit *known =
        g_hash_table_lookup(comparison->before->culprits, name->data);
    if (is_renamed(name->data, known->line, new_name, line)) {
      *gone = g_list_delete_link(*gone, name);
      return known;
    }
  }
  return NULL;
}

// A culprit is held to its own past. One with none may have been just short of a stall.
static void compare_culprit(const struct comparison *comparison, const char *name, GList **gone) {
  const struct budget *budget = comparison->run->budget;
  const struct stall *stall = g_hash_table_lookup(comparison->run->culprits, name);
  if (stall->in_window < budget_stall(budget))
    return;
  const struct known_culprit *known = g_hash_table_lookup(comparison->before->culprits, name);
  bool is_new = !known;
  known = known ? known : claim_renamed(comparison, name, stall->blame.culprit->line, gone);
  double unlisted = fmin(budget_stall(budget), comparison->before->all[WORST_LAG].most);
  bool has_stalled = known && known->longest.most >= unlisted;
  struct bounds past = has_stalled ? known->longest : (struct bounds){unlisted, unlisted};
  struct reading reading = {stall->in_window, stall->in_window, .process = stall->loop->process,
                            .loop = summary_of_loop(comparison->run->summary, stall->loop),
                            .stall = stall};
  if (is_new)
    remark_add(comparison->verdict->notes, "new",
               say("%s stalls for %s", say_frame(reading.process, stall->blame.culprit),
                   say_time(stall->in_window)));
  if (!has_risen(budget, &past, stall->in_window))
    return;
  g_hash_table_add(comparison->risen, (void *)stall);
  compare(comparison, say("%s %s", is_new ? "new culprit" : "culprit", name),
          &(struct limit){METRIC_STALL, .phase = ANY_PHASE}, &reading, past,
          has_stalled ? NULL : "did not stall in the baseline");
}

static void compare_culprits(const struct comparison *comparison) {
  g_autoptr(GList) names = worst_first(comparison->now.culprits);
  g_autoptr(GList) gone = culprits_gone(comparison);
  g_autoptr(GList) unclaimed = g_list_copy(gone);
  guint first = comparison->verdict->results->len;
  for (const GList *name = names;
       name && comparison->verdict->results->len - first < CULPRITS_SHOWN; name = name->next)
    compare_culprit(comparison, name->data, &unclaimed);
  int shown = 0;
  for (const GList *name = gone; name && shown++ < CULPRITS_SHOWN; name = name->next) {
    const struct bounds *before = g_hash_table_lookup(comparison->before->culprits, name->data);
    remark_add(comparison->verdict->notes, "gone",
               say("%s stalled for %s", (const char *)name->data, say_time(before->most)));
  }
}

// Each path of the baseline stands for one of this run, so that a new one is left with none.
// `owners` has the call_path that took each of them.
static const struct named_path *claim_path(const struct comparison *comparison,
                                           const struct call_path *path,
                                           const struct named_path *named, enum likeness like,
                                           GHashTable *owners) {
  FOR_EACH (struct named_path, known, comparison->before->paths) {
    if (!named_paths_match(known, named, like))
      continue;
    const struct call_path *owner = g_hash_table_lookup(owners, known);
    if (!owner)
      g_hash_table_insert(owners, known, (void *)path);
    if (!owner || (known->is_of_any_test && like == SAME_NAMES) ||
        call_chains_agree(&owner->blame, &path->blame))
      return known;
  }
  return NULL;
}

static const char *say_chain(const struct named_path *path) {
  const char *text = path->calls[0].name;
  for (size_t i = 1; i < MIN(path->depth, 4); i++)
    text = say("%s < %s", text, path->calls[i].name);
  return text;
}

static void compare_caller(const struct comparison *comparison, const struct call_path *path,
                           const struct named_path *named, const struct named_path *known) {
  const struct budget *budget = comparison->run->budget;
  const struct stall *stall = path->stall;
  double unlisted = fmin(budget_stall(budget), comparison->before->all[WORST_LAG].most);
  bool has_stalled = known && known->time >= unlisted;
  double before = has_stalled ? known->time : unlisted;
  struct bounds past = {before, before};
  // Samples divide a span among callers only so finely.
  double doubt = MIN(stall->in_window - path->time, 4.0 * SAMPLE_INTERVAL_NS);
  if (path->time < budget_stall(budget) || !has_risen(budget, &past, path->time - doubt) ||
      !g_hash_table_contains(comparison->before->culprits, named->calls[0].name) ||
      (g_hash_table_contains(comparison->risen, stall) &&
       call_chains_agree(&stall->blame, &path->blame)))
    return;
  struct reading reading = {path->time,
                            path->time,
                            .process = stall->loop->process,
                            .loop = summary_of_loop(comparison->run->summary, stall->loop),
                            .stall = stall,
                            .path = path};
  compare(comparison, say("%s %s", known ? "caller" : "new caller", say_chain(named)),
          &(struct limit){METRIC_STALL, .phase = ANY_PHASE}, &reading, past,
          has_stalled ? NULL : "did not stall in the baseline");
}

// A known stall in a helper covers only the caller that had it.
static void compare_callers(const struct comparison *comparison) {
  g_autoptr(GPtrArray) paths = call_paths_ranked(comparison->run->paths);
  void **named = comparison->now.paths->pdata; // in the same order
  g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
  g_autofree const struct named_path **known = g_new0(const struct named_path *, paths->len);
  for (enum likeness like = 0; like < LIKENESS_COUNT; like++)
    for (guint i = 0; i < paths->len; i++) {
      const struct call_path *path = paths->pdata[i];
      // A few samples that lacked their outer frames can have left a short namesake.
      const struct named_path *next = known[i] && known[i]->time > path->time / 2
                                          ? NULL
                                          : claim_path(comparison, path, named[i], like, owners);
      known[i] = next && (!known[i] || next->time > known[i]->time) ? next : known[i];
    }
  guint most = comparison->verdict->results->len + CULPRITS_SHOWN;
  for (guint i = 0; i < paths->len && comparison->verdict->results->len < most; i++)
    compare_caller(comparison, paths->pdata[i], named[i], known[i]);
}

// These follow the load and the machine's speed too closely to fail a build by themselves.
static void note_moves(const struct comparison *comparison) {
  static const struct {
    const char *name;
    enum worst figure;
    enum unit unit;
  } shown[] = {{"lag p50", WORST_LAG_P50, UNIT_TIME},
               {"lag p90", WORST_LAG_P90, UNIT_TIME},
               {"utilization", WORST_UTILIZATION, UNIT_SHARE},
               {"pool depth", WORST_DEPTH, UNIT_COUNT}};
  const struct budget *budget = comparison->run->budget;
  // The depth comes last, and means nothing unless both runs used the pool.
  bool has_pools = !isnan(comparison->before->all[WORST_OWN_WAIT].most +
                          comparison->now.all[WORST_OWN_WAIT].most);
  for (size_t i = 0; i < G_N_ELEMENTS(shown) - !has_pools; i++) {
    struct bounds before = comparison->before->all[shown[i].figure];
    struct bounds now = comparison->now.all[shown[i].figure];
    if (now.most > most_accepted(budget, shown[i].unit, before.most) ||
        before.least > most_accepted(budget, shown[i].unit, now.most))
      remark_add(comparison->verdict->notes, "moved",
                 say("%s is %s, was %s", shown[i].name, say_figure(shown[i].unit, now),
                     say_figure(shown[i].unit, before)));
  }
}

void baseline_judge(struct verdict *verdict, const struct judged_run *run,
                    const struct figures *baseline) {
  g_autoptr(GHashTable) risen = g_hash_table_new(NULL, NULL);
  struct comparison comparison = {verdict, run, baseline, .risen = risen};
  figures_init(&comparison.now);
  figures_of_run(&comparison.now, run);
  compare_metric(&comparison, "longest stall", METRIC_STALL, baseline->all[WORST_LAG]);
  compare_metric(&comparison, "lag p99", METRIC_LAG, baseline->all[WORST_LAG_P99]);
  if (!run->is_test_run)
    compare_metric(&comparison, "saturation", METRIC_SATURATION, baseline->all[WORST_SATURATION]);
  compare_pool(&comparison);
  compare_kinds(&comparison);
  compare_culprits(&comparison);
  if (baseline->paths->len)
    compare_callers(&comparison);
  note_moves(&comparison);
  figures_clear(&comparison.now);
}

// Seeded properties of slices, on imaginary programs whose true figures are known.
#include "summary/follow.h"
#include "summary/summary.h"
#include "support/random_trace.h"
#include "views/json.h"

// Last, as CMocka has a macro named fail.
#include "support/unit.h"

#define NO_CAP ((uint64_t)1 << 40)
#define FOREVER 1e15

enum { SEEDS = 40, CAPPED_SEEDS = 6 };

static char *root;

static char *new_folder(void) {
  static int count;
  return g_strdup_printf("%s/%d", root, ++count);
}

static struct truth write_trace(const char *folder, uint64_t seed, unsigned periods, uint64_t cap) {
  g_autofree struct random_trace *trace = random_trace_begin(folder, seed, cap);
  random_trace_add_periods(trace, periods);
  random_trace_end(trace);
  return trace->truth;
}

static struct summary *load(char *folder, struct analyzer_options options,
                            const struct slice_sink *observer) {
  struct summary *summary = summary_load(&folder, 1, &options, observer, NULL);
  g_assert(summary);
  assert_int_equal(summary->damage->len, 0);
  return summary;
}

static const struct slice *merged_of(const struct summary *summary) {
  return ((const struct process_summary *)summary->processes->pdata[0])->merged;
}

static void add_totals(const struct slice *slice, void *context) {
  struct truth *sum = context;
  FOR_EACH (const struct loop_slice, part, slice->loops) {
    sum->turns += part->activity.turns;
    sum->time += activity_time(&part->activity);
    sum->stalls += part->stall_count;
    sum->longest_stall = fmax(sum->longest_stall, part->activity.spans.max);
  }
  FOR_EACH_ENTRY (key, value, slice->groups) {
    const struct stall_group *group = value;
    sum->stall_time += group->is_below_threshold ? 0 : group->total;
  }
  FOR_EACH (const struct job_kind, kind, slice->pool.kinds) {
    sum->jobs += kind->jobs;
    sum->longest_wait = fmax(sum->longest_wait, kind->waits.max);
  }
}

static struct truth totals_of(const struct summary *summary) {
  struct truth sum = {0};
  add_totals(merged_of(summary), &sum);
  return sum;
}

static void assert_true_totals(struct truth found, struct truth truth) {
  assert_near(found.turns, truth.turns, 0);
  assert_near(found.jobs, truth.jobs, 0);
  assert_near(found.stalls, truth.stalls, 0);
  assert_near(found.stall_time, truth.stall_time, 10);
  assert_near(found.time, truth.time, 10);
  assert_near(found.longest_stall, truth.longest_stall, 0);
  assert_near(found.longest_wait, truth.longest_wait, 0);
}

// Numbers may differ in their last digits, with the order in which they were added.
// NOLINTNEXTLINE(misc-no-recursion): as deep as a report
static void assert_same_json(json_t *a, json_t *b, const char *key) {
  if (json_is_real(a) && json_is_real(b))
    assert_near(json_real_value(a), json_real_value(b), 2e-6);
  else if (json_is_array(a) && json_array_size(a) == json_array_size(b))
    for (size_t i = 0; i < json_array_size(a); i++)
      assert_same_json(json_array_get(a, i), json_array_get(b, i), key);
  else if (json_is_object(a) && json_object_size(a) == json_object_size(b))
    for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at))
      assert_same_json(json_object_iter_value(at), json_object_get(b, json_object_iter_key(at)),
                       json_object_iter_key(at));
  else if (!json_equal(a, b))
    fail_msg("the reports differ in %s", key);
}

static void assert_same_report(struct summary *a, struct summary *b) {
  json_t *reports[] = {json_report(a), json_report(b)};
  assert_same_json(reports[0], reports[1], "all");
  json_decref(reports[0]);
  json_decref(reports[1]);
  summary_free(a);
  summary_free(b);
}

UNIT_TEST(wherever_the_slices_are_cut_the_report_is_the_same) {
  for (uint64_t seed = 1, random = 1; seed <= SEEDS; seed++) {
    g_autofree char *folder = new_folder();
    struct truth truth = write_trace(folder, seed, 20 + random_below(&random, 400), NO_CAP);
    struct analyzer_options options = {.slice_length = FOREVER, .excuse_descheduled = seed % 2};
    struct summary *whole = load(folder, options, NULL);
    assert_true_totals(totals_of(whole), truth);
    options.slice_length = 1 + (double)random_below(&random, (uint64_t)(3 * SECOND));
    assert_same_report(whole, load(folder, options, NULL));
  }
}

static void keep_copy(const struct slice *slice, void *copies) {
  struct slice *copy = slice_new(slice->process);
  slice_merge(copy, slice);
  g_ptr_array_add(copies, copy);
}

static void assert_same_loop(const struct loop_slice *a, const struct loop_slice *b) {
  assert_near(activity_lag(&a->activity, 0.99), activity_lag(&b->activity, 0.99), 1);
  assert_near(activity_utilization(&a->activity), activity_utilization(&b->activity), 1e-9);
  assert_memory_equal(a->longest_in_phase, b->longest_in_phase, sizeof a->longest_in_phase);
  assert_int_equal(a->stalls->len, b->stalls->len);
  for (guint i = 0; i < a->stalls->len; i++)
    assert_ptr_equal(a->stalls->pdata[i], b->stalls->pdata[i]);
  assert_int_equal(g_hash_table_size(a->profile), g_hash_table_size(b->profile));
  FOR_EACH_ENTRY (stack, requests, a->profile) {
    assert_near(requests_time(g_hash_table_lookup(b->profile, stack)), requests_time(requests), 1);
  }
  assert_near(profile_time(&a->busy), profile_time(&b->busy), 1);
  assert_near(a->busy.samples, b->busy.samples, 0);
}

UNIT_TEST(any_two_slices_merge_in_any_order) {
  for (uint64_t seed = 1, random = 2; seed <= SEEDS; seed++) {
    g_autofree char *folder = new_folder();
    struct truth truth = write_trace(folder, seed, 100 + random_below(&random, 700), NO_CAP);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)slice_free);
    struct summary *summary = load(folder, (struct analyzer_options){.slice_length = 1},
                                   &(struct slice_sink){keep_copy, .context = parts});
    assert_true(parts->len > 100);
    while (parts->len > 1) {
      struct slice *from = g_ptr_array_steal_index_fast(parts, random_below(&random, parts->len));
      slice_merge(parts->pdata[random_below(&random, parts->len)], from);
      slice_free(from);
    }
    struct truth found = {0};
    add_totals(parts->pdata[0], &found);
    assert_true_totals(found, truth);
    FOR_EACH (const struct loop_slice, part, ((struct slice *)parts->pdata[0])->loops) {
      assert_same_loop(part, summary_of_loop(summary, part->loop));
    }
    g_ptr_array_set_size(parts, 0);
    summary_free(summary);
  }
}

// A stall that the cut divides is in both windows, each with its part.
UNIT_TEST(the_windows_before_and_after_any_instant_add_up_to_the_whole) {
  for (uint64_t seed = 1, random = 3; seed <= SEEDS; seed++) {
    g_autofree char *folder = new_folder();
    struct truth truth = write_trace(folder, seed, 100, NO_CAP);
    double cut = 1 + (double)random_below(&random, 100 * REPORT_PERIOD_NS);
    struct truth sum = {0};
    for (int is_after = 0; is_after < 2; is_after++) {
      struct summary *window =
          load(folder, (struct analyzer_options){is_after * cut, .to = !is_after * cut}, NULL);
      add_totals(merged_of(window), &sum);
      summary_free(window);
    }
    assert_near(sum.turns, truth.turns, 0);
    assert_near(sum.jobs, truth.jobs, 0);
    assert_near(sum.time, truth.time, 10);
    assert_near(sum.stall_time, truth.stall_time, 10);
    assert_in_range(sum.stalls, truth.stalls, truth.stalls + RANDOM_LOOPS_MAX);
  }
}

enum { LONG_RUN = 12000 }; // periods: several times what the smallest cap holds

static double profiled_time(const struct summary *summary) {
  double time = 0;
  FOR_EACH_LOOP (part, summary) {
    time += profile_time(&part->busy);
  }
  return time;
}

static void assert_no_figures(const struct summary *summary) {
  assert_string_not_equal(summary_verdict(summary), "healthy");
  assert_true(isnan(summary->stall_count) && isnan(totals_of(summary).jobs));
  for (int figure = 0; figure < WORST_COUNT; figure++)
    assert_true(isnan(summary->worst[figure]));
}

static void assert_same_culprits(const struct summary *cut, const struct summary *whole) {
  FOR_EACH (const struct stall_group, wanted, whole->groups) {
    const struct stall_group *found = g_hash_table_lookup(cut->groups_by_culprit, wanted);
    if (wanted->function && !wanted->is_below_threshold)
      assert_in_range(found->count, 0.8 * wanted->count, wanted->count);
  }
}

static void assert_widened_window_is_right(char *capped, char *whole, double from) {
  struct summary *cut =
      load(capped, (struct analyzer_options){from, .to = from + 10 * SECOND}, NULL);
  assert_true(cut->from <= from + SECOND && cut->from + cut->duration >= from + 9 * SECOND);
  struct summary *exact =
      load(whole, (struct analyzer_options){cut->from, .to = cut->from + cut->duration}, NULL);
  assert_true_totals(totals_of(cut), totals_of(exact));
  summary_free(cut);
  summary_free(exact);
}

UNIT_TEST(past_the_size_cap_counts_are_exact_and_a_window_is_right_or_has_no_figures) {
  for (uint64_t seed = 1, random = 4; seed <= CAPPED_SEEDS; seed++) {
    g_autofree char *whole = new_folder();
    g_autofree char *capped = new_folder();
    write_trace(whole, seed, LONG_RUN, NO_CAP);
    struct truth truth = write_trace(capped, seed, LONG_RUN, CTF_SMALLEST_CAP);
    struct summary *summary = load(capped, (struct analyzer_options){0}, NULL);
    assert_true_totals(totals_of(summary), truth);
    assert_near(summary->stall_count, truth.stalls, 0);
    const struct process *process = summary_first_process(summary);
    double kept_since = process_offset(process, process->detail_since);
    double kept = summary->duration - kept_since;
    assert_true(kept_since > kept);
    struct summary *uncut = load(whole, (struct analyzer_options){0}, NULL);
    assert_near(profiled_time(summary), profiled_time(uncut), profiled_time(uncut) / 100);
    assert_same_culprits(summary, uncut);
    summary_free(uncut);
    for (int i = 0; i < 3; i++)
      assert_widened_window_is_right(capped, whole,
                                     kept_since - 20 * SECOND -
                                         (double)random_below(&random, (uint64_t)(300 * SECOND)));
    summary_free(summary);

    for (int is_kept = 0; is_kept < 2; is_kept++) {
      double from = is_kept
                        ? kept_since + SECOND + (double)random_below(&random, (uint64_t)kept / 2)
                        : 1 + (double)random_below(&random, (uint64_t)kept_since / 8);
      struct analyzer_options window = {from, .to = from + 20 * SECOND};
      struct summary *both[] = {load(capped, window, NULL), load(whole, window, NULL)};
      if (is_kept)
        assert_true_totals(totals_of(both[0]), totals_of(both[1]));
      else
        assert_no_figures(both[0]);
      summary_free(both[0]);
      summary_free(both[1]);
    }
  }
}

struct followed {
  struct truth sum;
  double timed_jobs, folded_stalls;
};

static void add_followed(const struct slice *slice, void *context) {
  struct followed *followed = context;
  add_totals(slice, &followed->sum);
  FOR_EACH (const struct loop_slice, part, slice->loops) {
    followed->folded_stalls += part->folded.count;
  }
  FOR_EACH (const struct job_kind, kind, slice->pool.kinds) {
    followed->timed_jobs += kind->waits.count;
  }
}

UNIT_TEST(however_far_a_follower_falls_behind_it_counts_everything_once) {
  for (uint64_t seed = 1, random = 5; seed <= CAPPED_SEEDS; seed++) {
    g_autofree char *folder = new_folder();
    g_autofree struct random_trace *trace = random_trace_begin(folder, seed, CTF_SMALLEST_CAP);
    random_trace_add_periods(trace, 1);
    struct followed followed = {0};
    struct follower *follower =
        follower_open(folder, 60 * SECOND, (struct analyzer_options){0},
                      (struct slice_sink){add_followed, .context = &followed});
    for (int round = 0; round < 12; round++) {
      random_trace_add_periods(trace, random_below(&random, round % 3 == 1 ? LONG_RUN : 300));
      follower_update(follower);
    }
    random_trace_end(trace);
    follower_update(follower);
    assert_true(followed.folded_stalls > 0);
    assert_true_totals(followed.sum, trace->truth);
    assert_near(followed.timed_jobs, trace->truth.jobs, 0);
    assert_int_equal(follower->analyzer->damage->len, 0);
    follower_free(follower);
  }
}

int main(void) {
  root = g_dir_make_tmp("uvscope-slices-XXXXXX", NULL);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(wherever_the_slices_are_cut_the_report_is_the_same),
      cmocka_unit_test(any_two_slices_merge_in_any_order),
      cmocka_unit_test(the_windows_before_and_after_any_instant_add_up_to_the_whole),
      cmocka_unit_test(past_the_size_cap_counts_are_exact_and_a_window_is_right_or_has_no_figures),
      cmocka_unit_test(however_far_a_follower_falls_behind_it_counts_everything_once),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  g_spawn_sync(NULL, (char *[]){"rm", "-r", root, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
               NULL, NULL, NULL, NULL);
  g_free(root);
  return failures;
}

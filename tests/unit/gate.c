// What real programs cannot be made to show on demand: each gap, lost events, exact pool timings.
#include "summary/gate/doubts.h"
#include "summary/gate/own_waits.h"

// Last, as CMocka has a macro named fail.
#include "support/unit.h"

struct fixture {
  struct model model;
  struct process process;
  struct loop loop;
  struct job_kind kinds[2];
  struct budget budget;
  struct judged_run run;
};

enum { HOG, VICTIM };

static GPtrArray *list_of(void *item) {
  GPtrArray *list = g_ptr_array_new();
  g_ptr_array_add(list, item);
  return list;
}

// One process on two cores, whose loop waited for a second, with a pool of four.
static int set_up(void **state) {
  struct fixture *f = *state = g_new0(struct fixture, 1);
  f->model = (struct model){.processes = list_of(&f->process), .damage = g_ptr_array_new()};
  f->process = (struct process){.model = &f->model,
                                .cores = 2,
                                .gaps = g_array_new(false, false, sizeof(struct gap)),
                                .loops = list_of(&f->loop),
                                .pool.size = 4,
                                .pool.kinds = list_of(&f->kinds[HOG]),
                                .pool.slow_jobs = g_array_new(false, false, sizeof(struct job))};
  g_ptr_array_add(f->process.pool.kinds, &f->kinds[VICTIM]);
  f->loop = (struct loop){.process = &f->process, .role = ROLE_MAIN, .activity.waited = SECOND};
  f->budget.allowed = g_ptr_array_new();
  f->run = (struct judged_run){&f->budget, &f->model, .accounts = g_hash_table_new(NULL, NULL)};
  return 0;
}

static int tear_down(void **state) {
  struct fixture *f = *state;
  distribution_clear(&f->kinds[HOG].waits);
  distribution_clear(&f->kinds[VICTIM].waits);
  g_hash_table_unref(f->run.accounts);
  g_ptr_array_unref(f->budget.allowed);
  g_array_unref(f->process.pool.slow_jobs);
  g_ptr_array_unref(f->process.pool.kinds);
  g_ptr_array_unref(f->process.loops);
  g_array_unref(f->process.gaps);
  g_ptr_array_unref(f->model.damage);
  g_ptr_array_unref(f->model.processes);
  g_free(f);
  return 0;
}

// A letter for each of these limits that is in doubt, and a dot for each that is not.
static const char *doubted(const struct fixture *f) {
  static const struct limit limits[] = {{METRIC_LAG, NULL, ANY_PHASE, 0},
                                        {METRIC_STALL, "timers", PHASE_TIMERS, 0},
                                        {METRIC_STALL, "poll", PHASE_POLL, 0},
                                        {METRIC_POOL_DEPTH, NULL, ANY_PHASE, 0},
                                        {METRIC_POOL_WAIT, "fs.stat", ANY_PHASE, 0},
                                        {METRIC_POOL_WAIT, "zlib", ANY_PHASE, 0}};
  static char letters[G_N_ELEMENTS(limits) + 1];
  for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
    letters[i] = doubt_about(&f->run, &limits[i], true) ? "LTPDFZ"[i] : '.';
  return letters;
}

UNIT_TEST(a_gap_puts_in_doubt_the_limits_that_it_bears_on) {
  static const char *const cases[][2] = {
      {"JavaScript stacks", "......"}, {"phases", ".TP..."},
      {"pending", "..P..."},           {"turns", "LTP..."},
      {"startup", "LTP..."},           {"pool", "...DFZ"},
      {"io_uring", "...DF."},          {"earlier jobs", "...DFZ"},
      {"threads", "LTPDFZ"},           {"process", "LTPDFZ"},
      {"a newer one", "LTPDFZ"}};
  struct fixture *f = *state;
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_array_set_size(f->process.gaps, 0);
    g_array_append_vals(f->process.gaps, &(struct gap){cases[i][0], "why"}, 1);
    assert_string_equal(doubted(f), cases[i][1]);
  }
}

UNIT_TEST(lost_totals_put_all_in_doubt_and_lost_detail_nothing) {
  struct fixture *f = *state;
  f->model.lost_events = 1;
  assert_string_equal(doubted(f), "......");
  f->model.lost_totals = true;
  assert_string_equal(doubted(f), "LTPDFZ");
}

UNIT_TEST(totals_from_the_size_cap_serve_only_whole) {
  struct fixture *f = *state;
  f->process.detail_since = (uint64_t)(5 * SECOND);
  assert_string_equal(doubted(f), "......");
  f->budget.analysis.from = 2 * SECOND;
  assert_string_equal(doubted(f), "LTPDFZ");
  f->budget.analysis.from = 6 * SECOND;
  assert_string_equal(doubted(f), "......");
}

static void add_job(struct fixture *f, struct job job) {
  job.queued = (uint64_t)SECOND;
  job.state = JOB_DELIVERED;
  g_array_append_val(f->process.pool.slow_jobs, job);
  distribution_add(&f->kinds[job.kind].waits, job.wait);
}

// The victim waits for 400 ms, all the while that `hogs` jobs run.
static void starve(struct fixture *f, int hogs, double cpu, bool never_slept) {
  for (int i = 0; i < hogs; i++)
    add_job(f, (struct job){.run = 400 * MS, .cpu = cpu, .never_slept = never_slept, .kind = HOG});
  add_job(f, (struct job){.wait = 400 * MS, .cpu = -1, .kind = VICTIM});
}

static double own_ms(const struct fixture *f, bool excuse) {
  g_autofree struct own_wait *waits = own_waits(&f->process, excuse);
  return waits[VICTIM].length / MS;
}

UNIT_TEST(workers_that_share_their_own_cores_are_not_excused) {
  starve(*state, 4, 200 * MS, true);
  assert_near(own_ms(*state, true), 400, 0.01);
}

UNIT_TEST(workers_that_got_a_quarter_of_their_cores_are_excused_the_rest) {
  starve(*state, 4, 50 * MS, true);
  assert_near(own_ms(*state, true), 100, 0.01);
  assert_near(own_ms(*state, false), 400, 0.01);
}

UNIT_TEST(workers_that_slept_are_not_excused) {
  starve(*state, 4, MS, false);
  assert_near(own_ms(*state, true), 400, 0.01);
}

UNIT_TEST(a_wait_beside_a_free_worker_is_excused_only_on_full_evidence) {
  struct fixture *f = *state;
  starve(f, 3, MS, false);
  assert_near(own_ms(f, true), 10, 0.01);
  f->kinds[VICTIM].is_dns = true;
  assert_near(own_ms(f, true), 400, 0.01);
  f->kinds[VICTIM].is_dns = false;
  f->process.pool.dropped_slow_jobs = true;
  assert_near(own_ms(f, true), 400, 0.01);
}

UNIT_TEST(a_wait_that_only_the_totals_show_counts_in_full) {
  struct fixture *f = *state;
  starve(f, 0, 0, false);
  distribution_add(&f->kinds[VICTIM].waits, 900 * MS);
  assert_near(own_ms(f, true), 900, 0.01);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_FIXTURE(a_gap_puts_in_doubt_the_limits_that_it_bears_on),
      WITH_FIXTURE(lost_totals_put_all_in_doubt_and_lost_detail_nothing),
      WITH_FIXTURE(totals_from_the_size_cap_serve_only_whole),
      WITH_FIXTURE(workers_that_share_their_own_cores_are_not_excused),
      WITH_FIXTURE(workers_that_got_a_quarter_of_their_cores_are_excused_the_rest),
      WITH_FIXTURE(workers_that_slept_are_not_excused),
      WITH_FIXTURE(a_wait_beside_a_free_worker_is_excused_only_on_full_evidence),
      WITH_FIXTURE(a_wait_that_only_the_totals_show_counts_in_full),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

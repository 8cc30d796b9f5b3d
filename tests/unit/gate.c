// What real programs cannot be made to show on demand: each gap, lost events, exact pool timings.
#include "summary/gate/figures.h"
#include "summary/gate/unjudgeable.h"
#include "support/write_event.h"
#include "views/json.h"

// Last, as CMocka has a macro named fail.
#include "support/unit.h"

#define START ((uint64_t)SECOND)
#define END (11 * START)

enum { HOG, VICTIM };

static struct ctf_writer writer;

#define PUT(...) APPEND_EVENT(writer, events, END, __VA_ARGS__)

struct fixture {
  char *folder;
  struct budget budget;
  struct heartbeat_event heartbeat;
  uint64_t job_count;
  struct judged_run *run;
};

// One process on two cores, whose loop only waits, with a pool of four.
static int set_up(void **state) {
  struct fixture *f = *state = g_new0(struct fixture, 1);
  f->folder = g_dir_make_tmp("uvscope-gate-XXXXXX", NULL);
  budget_init(&f->budget);
  f->heartbeat.time = END;
  if (ctf_writer_open(&writer, f->folder, "process", 0, (uint64_t)1 << 40))
    return 1;
  PUT(process, .identity = 1, .start = START, .stall = DEFAULT_STALL_NS, .millicores = 2000);
  PUT(loop, .loop = 1, .stage = STAGE_READY, .start = START, .ready = START);
  PUT(loop_summary, .loop = 1, .begin = START, .end = END, .turns = 1, .waited = END - START);
  PUT(pool_summary, .begin = START, .end = END, .size = 4);
  PUT(job_kind, .kind = HOG, .label = "hog");
  PUT(job_kind, .kind = VICTIM, .label = "victim");
  return 0;
}

static int tear_down(void **state) {
  struct fixture *f = *state;
  ctf_writer_release(&writer);
  g_clear_pointer(&f->run, run_free);
  budget_clear(&f->budget);
  bool is_removed = g_spawn_sync(NULL, (char *[]){"rm", "-r", f->folder, NULL}, NULL,
                                 G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
  g_free(f->folder);
  g_free(f);
  return !is_removed;
}

// The trace as it is by now.
static const struct judged_run *load(struct fixture *f) {
  append_event(&writer, &writer.events, END, EVENT_heartbeat, &f->heartbeat);
  ctf_writer_flush(&writer);
  g_clear_pointer(&f->run, run_free);
  return f->run = run_load(&f->budget, &f->folder, 1);
}

// A letter for each of these limits that is unjudgeable, and a dot for each that is not.
static const char *doubted(struct fixture *f) {
  static const struct limit limits[] = {{METRIC_LAG, NULL, ANY_PHASE, 0},
                                        {METRIC_STALL, "timers", PHASE_TIMERS, 0},
                                        {METRIC_STALL, "poll", PHASE_POLL, 0},
                                        {METRIC_POOL_DEPTH, NULL, ANY_PHASE, 0},
                                        {METRIC_POOL_WAIT, "fs.stat", ANY_PHASE, 0},
                                        {METRIC_POOL_WAIT, "zlib", ANY_PHASE, 0}};
  static char letters[G_N_ELEMENTS(limits) + 1];
  const struct judged_run *run = load(f);
  for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
    letters[i] = why_unjudgeable(run, &limits[i], true) ? "LTPDFZ"[i] : '.';
  return letters;
}

UNIT_TEST(a_gap_puts_in_doubt_the_limits_that_it_bears_on) {
  static const char *const cases[][2] = {{"JavaScript stacks", "......"},
                                         {"phases", ".TP..."},
                                         {"pending", "..P..."},
                                         {"turns", "LTP..."},
                                         {"startup", "LTP..."},
                                         {"pool", "...DFZ"},
                                         {"io_uring", "...DF."},
                                         {"earlier jobs", "...DFZ"},
                                         {"threads", "LTPDFZ"},
                                         {"process", "LTPDFZ"},
                                         {"first phase", "LTPDFZ"},
                                         {"run queue", "......"},
                                         {"spin", "......"},
                                         {"a newer one", "LTPDFZ"},
                                         {"newer stacks", "LTPDFZ"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    PUT(gap, cases[i][0], "why");
    assert_string_equal(doubted(*state), cases[i][1]);
    // The verdict goes by the same list. It does not rest on pending callbacks.
    bool is_whole = g_str_equal(cases[i][1], "......") || g_str_equal(cases[i][0], "pending");
    assert_string_equal(summary_verdict(load(*state)->summary),
                        is_whole ? "healthy" : "incomplete");
    assert_int_equal(tear_down(state) + set_up(state), 0);
  }
}

UNIT_TEST(lost_totals_put_all_in_doubt_and_lost_detail_nothing) {
  struct fixture *f = *state;
  f->heartbeat.lost_detail = 1;
  assert_string_equal(doubted(f), "......");
  f->heartbeat.lost = 1;
  assert_string_equal(doubted(f), "LTPDFZ");
}

static bool is_usable_when_saved(struct fixture *f, const char *without) {
  json_t *report = json_report(load(f)->summary);
  json_object_del(report, without);
  struct figures figures;
  figures_init(&figures);
  figures_of_report(&figures, report, &f->budget);
  figures_clear(&figures);
  json_decref(report);
  return !figures.loop_unjudgeable;
}

UNIT_TEST(a_saved_baseline_that_lost_only_detail_serves_as_its_trace_does) {
  struct fixture *f = *state;
  f->heartbeat.lost_detail = 3;
  assert_true(is_usable_when_saved(f, ""));
  assert_false(is_usable_when_saved(f, "lost_detail_events"));
  f->heartbeat.lost = 1;
  assert_false(is_usable_when_saved(f, ""));
}

UNIT_TEST(totals_from_the_size_cap_serve_only_whole) {
  struct fixture *f = *state;
  f->heartbeat.detail_since = START + (uint64_t)(5 * SECOND);
  assert_string_equal(doubted(f), "......");
  f->budget.analysis.from = 2 * SECOND;
  assert_string_equal(doubted(f), "LTPDFZ");
  f->budget.analysis.from = 6 * SECOND;
  assert_string_equal(doubted(f), "......");
}

static void put_wait(uint32_t kind, uint64_t wait) {
  static struct bucket_writer waits;
  bucket_writer_start(&waits, wait);
  bucket_writer_add(&waits, bucket_of(wait), 1);
  PUT(job_times, .kind = kind, .begin = START, .end = END, .waits = bucket_writer_bytes(&waits));
}

static void add_job(struct fixture *f, struct job_event job) {
  job.job = ++f->job_count;
  job.queued = 2 * START;
  job.state = JOB_DELIVERED;
  append_event(&writer, &writer.detail, END, EVENT_job, &job);
  put_wait(job.kind, job.wait);
}

// The victim waits for 400 ms, all the while that `hogs` jobs run.
static void starve(struct fixture *f, int hogs, double cpu, bool never_slept) {
  for (int i = 0; i < hogs; i++)
    add_job(f, (struct job_event){.run = 400 * NS_PER_MS,
                                  .cpu = (int64_t)cpu,
                                  .never_slept = never_slept,
                                  .kind = HOG});
  add_job(f, (struct job_event){.wait = 400 * NS_PER_MS, .cpu = -1, .kind = VICTIM});
}

static double own_ms(struct fixture *f, bool excuse) {
  f->budget.analysis.excuse_descheduled = excuse;
  const struct process_summary *process = load(f)->summary->processes->pdata[0];
  return process->pool.own_waits[pool_kind_index(&process->pool, VICTIM)].length / MS;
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
  PUT(job_kind, .kind = VICTIM, .family = FAMILY_DNS, .label = "victim");
  assert_near(own_ms(f, true), 400, 0.01);
  PUT(job_kind, .kind = VICTIM, .label = "victim");
  f->heartbeat.lost_detail = 1;
  assert_near(own_ms(f, true), 400, 0.01);
}

UNIT_TEST(a_wait_that_only_the_totals_show_counts_in_full) {
  struct fixture *f = *state;
  starve(f, 0, 0, false);
  put_wait(VICTIM, (uint64_t)(900 * MS));
  assert_near(own_ms(f, true), 900, 0.01);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_FIXTURE(a_gap_puts_in_doubt_the_limits_that_it_bears_on),
      WITH_FIXTURE(lost_totals_put_all_in_doubt_and_lost_detail_nothing),
      WITH_FIXTURE(a_saved_baseline_that_lost_only_detail_serves_as_its_trace_does),
      WITH_FIXTURE(totals_from_the_size_cap_serve_only_whole),
      WITH_FIXTURE(workers_that_share_their_own_cores_are_not_excused),
      WITH_FIXTURE(workers_that_got_a_quarter_of_their_cores_are_excused_the_rest),
      WITH_FIXTURE(workers_that_slept_are_not_excused),
      WITH_FIXTURE(a_wait_beside_a_free_worker_is_excused_only_on_full_evidence),
      WITH_FIXTURE(a_wait_that_only_the_totals_show_counts_in_full),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Follows traces that are written here, where hours and crowds cost nothing.
#include <sys/stat.h>

#include "ctf_writer.h"
#include "summary/follow.h"
#include "support/unit.h"

#define PERIOD ((uint64_t)(200 * MS))
#define STALL ((uint64_t)(80 * MS))
#define WINDOW (10 * SECOND)

static struct bench {
  char *folder;
  struct follower *follower;
  struct ctf_writer writer;
  uint64_t now;
  double waited, busy, timed_jobs;
  unsigned stalls;
} bench;

static void write_event(enum event_id id, const void *fields) {
  static uint8_t record[RECORD_MAX];
  event_encode(record, id, bench.now, fields);
  ctf_writer_route(&bench.writer, record, CTF_EVENTS);
}

#define WRITE(name, ...) write_event(EVENT_##name, &(struct name##_event){__VA_ARGS__})

static void write_loop(uint32_t id, uint64_t start, uint64_t end) {
  WRITE(loop, .loop = id, .tid = id, .role = id == 1 ? ROLE_MAIN : ROLE_WORKER,
        .stage = STAGE_READY, .start = start, .ready = start, .end = end);
}

static void begin_process(uint32_t pid) {
  g_autofree char *name = g_strdup_printf("process-%u", pid);
  assert_int_equal(ctf_writer_open(&bench.writer, bench.folder, name, 0, (uint64_t)1 << 40), 0);
  WRITE(process, .format = TRACE_FORMAT, .identity = pid, .pid = pid, .start = bench.now,
        .is_node = true, .stall = (uint64_t)(50 * MS));
  write_loop(1, bench.now, 0);
}

// A period with one stall in it, after which the loop waits.
static void write_stall(uint32_t loop) {
  WRITE(span, .loop = loop, .serial = bench.now, .start = bench.now, .finished = true,
        .phases = {STALL});
  WRITE(loop_summary, .loop = loop, .begin = bench.now, .end = bench.now + PERIOD, .turns = 1,
        .waited = PERIOD - STALL, .waiting = loop == 1);
}

static void end_period(enum process_ending ending) {
  bench.now += PERIOD;
  WRITE(heartbeat, .time = bench.now, .ending = ending);
  ctf_writer_flush(&bench.writer);
}

static void add_slice(const struct slice *slice, void *unused) {
  (void)unused;
  FOR_EACH (const struct loop_slice, part, slice->loops) {
    assert_true(part->activity.waited >= 0);
    bench.waited += part->activity.waited;
    bench.busy += part->activity.phases[PHASE_TIMERS];
  }
  FOR_EACH_VALUE (const struct moment, moment, slice->timeline) {
    bench.stalls += counted_stall(moment) != NULL;
  }
  FOR_EACH (const struct job_kind, kind, slice->pool.kinds) {
    bench.timed_jobs += kind->waits.count;
  }
}

static int set_up(void **state) {
  (void)state;
  bench = (struct bench){.folder = g_dir_make_tmp("uvscope-live-XXXXXX", NULL), .now = PERIOD};
  bench.follower = follower_open(bench.folder, WINDOW, (struct analyzer_options){0},
                                 (struct slice_sink){add_slice, .moments = MOMENT_BIT(JUDGED)});
  return !bench.follower;
}

static int tear_down(void **state) {
  (void)state;
  follower_free(bench.follower);
  bool is_removed = g_spawn_sync(NULL, (char *[]){"rm", "-r", bench.folder, NULL}, NULL,
                                 G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
  g_free(bench.folder);
  return !is_removed;
}

static double recent_utilization(void) {
  follower_update(bench.follower);
  const struct followed_process *followed = bench.follower->processes->pdata[0];
  struct slice *recent = follower_recent(bench.follower, followed);
  double utilization =
      activity_utilization(&slice_loop(recent, process_loop(followed->process, 1))->activity);
  slice_free(recent);
  return utilization;
}

UNIT_TEST(a_long_wait_counts_as_it_passes_and_only_once) {
  begin_process(1);
  for (int i = 0; i < 100; i++) {
    write_stall(1);
    end_period(ENDING_NONE);
  }
  assert_near(recent_utilization(), 0.4, 0.01);
  uint64_t quiet_since = bench.now;
  for (int i = 0; i < 60; i++)
    end_period(ENDING_NONE);
  assert_near(recent_utilization(), 0, 0);
  assert_near(bench.waited, 100 * 120 * MS + 12 * SECOND, 1);

  WRITE(loop_summary, .loop = 1, .begin = quiet_since, .end = bench.now, .waiting = true,
        .waited = bench.now - quiet_since);
  write_stall(1);
  end_period(ENDING_EXIT);
  ctf_writer_release(&bench.writer);
  assert_near(recent_utilization(), 80 * MS / WINDOW, 0.001);
  assert_near(bench.waited, 101 * 120 * MS + 12 * SECOND, 1);
}

UNIT_TEST(workers_that_ended_are_forgotten_and_still_counted) {
  enum { WORKERS = 2000 };
  begin_process(1);
  for (uint32_t id = 2; id < 2 + WORKERS; id++) {
    write_loop(id, bench.now, bench.now + PERIOD);
    write_stall(id);
    end_period(id <= WORKERS ? ENDING_NONE : ENDING_EXIT);
    if (id % 97 == 0)
      follower_update(bench.follower);
  }
  ctf_writer_release(&bench.writer);
  follower_update(bench.follower);
  const struct process *process = bench.follower->analyzer->processes->pdata[0];
  assert_in_range(process->loops->len, 50, 55);
  assert_int_equal(bench.stalls, WORKERS);
  assert_near(bench.busy, WORKERS * (double)STALL, 1);
}

static void let_time_pass(void) {
  follower_update(bench.follower);
  FOR_EACH (struct followed_process, followed, bench.follower->processes) {
    followed->read_at -= 10 * G_USEC_PER_SEC;
  }
  follower_update(bench.follower);
}

UNIT_TEST(processes_that_ended_or_were_killed_are_forgotten_and_still_counted) {
  enum { PROCESSES = 600 };
  for (uint32_t pid = 1; pid <= PROCESSES; pid++) {
    begin_process(pid);
    write_stall(1);
    end_period(pid % 2 ? ENDING_EXIT : ENDING_NONE);
    ctf_writer_release(&bench.writer);
    if (pid % 100 == 0)
      let_time_pass();
  }
  assert_int_equal(bench.follower->analyzer->processes->len, 256 + 16);
  assert_int_equal(bench.follower->processes->len, 256 + 16);
  assert_int_equal(bench.stalls, PROCESSES);
  assert_near(bench.waited + bench.busy, PROCESSES * (double)PERIOD, 1);
}

static void write_flood(int periods) {
  static struct bucket_writer waits;
  bucket_writer_start(&waits, 1000);
  for (unsigned bucket = 0; bucket < 500; bucket++)
    bucket_writer_add(&waits, bucket, 2);
  for (int i = 0; i < periods; i++) {
    WRITE(job_times, .begin = bench.now, .end = bench.now + PERIOD,
          .waits = bucket_writer_bytes(&waits));
    end_period(ENDING_NONE);
  }
}

UNIT_TEST(the_last_times_of_a_silent_process_count_once) {
  begin_process(1);
  write_flood(50);
  assert_true(bench.writer.recent.buffer.offset > 0);
  assert_int_equal(futimens(bench.writer.events.file.fd, (struct timespec[]){{1, 0}, {1, 0}}), 0);
  let_time_pass();
  assert_near(bench.timed_jobs, 50000, 0);
  bench.now += (uint64_t)(10 * SECOND); // it was only stopped
  end_period(ENDING_EXIT);
  ctf_writer_release(&bench.writer);
  follower_update(bench.follower);
  assert_near(bench.timed_jobs, 50000, 0);
}

#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      BENCH_TEST(a_long_wait_counts_as_it_passes_and_only_once),
      BENCH_TEST(the_last_times_of_a_silent_process_count_once),
      BENCH_TEST(workers_that_ended_are_forgotten_and_still_counted),
      BENCH_TEST(processes_that_ended_or_were_killed_are_forgotten_and_still_counted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

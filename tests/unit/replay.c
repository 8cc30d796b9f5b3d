#include "summary/replay.h"

#include "support/unit.h"

enum { PLAIN, VICTIM, DNS, KINDS, JOBS_MAX = 200 };

static struct job jobs[JOBS_MAX];
static size_t job_count;

static void add(unsigned kind, double at_ms, double run_ms, double cpu_ms) {
  jobs[job_count] = (struct job){.id = job_count + 1,
                                 .kind = kind,
                                 .state = JOB_DELIVERED,
                                 .queued = (uint64_t)(SECOND + at_ms * MS),
                                 .run = (float)(run_ms * MS),
                                 .cpu = (float)(cpu_ms * MS)};
  job_count++;
}

static double max_wait_ms(unsigned size, double cores, unsigned kind) {
  struct job_kind kinds[KINDS] = {[DNS] = {.is_dns = true}};
  g_autoptr(GPtrArray) list = g_ptr_array_new();
  for (int i = 0; i < KINDS; i++)
    g_ptr_array_add(list, &kinds[i]);
  struct what_if result = replay_run(
      &(struct replay_input){jobs, job_count, list, cores, (uint64_t)(11 * SECOND)}, size);
  double wait = result.max_waits[kind] / MS;
  g_free(result.max_waits);
  return wait;
}

static void eight_hogs_and_a_victim(double run_ms, double cpu_ms) {
  job_count = 0;
  for (int i = 0; i < 8; i++)
    add(PLAIN, 0, run_ms, cpu_ms);
  add(VICTIM, 50, 30, 0);
}

UNIT_TEST(sleeping_jobs_gain_from_each_worker) {
  eight_hogs_and_a_victim(200, 0);
  assert_near(max_wait_ms(4, 2, VICTIM), 350, 0.01);
  assert_near(max_wait_ms(8, 2, VICTIM), 150, 0.01);
  assert_near(max_wait_ms(9, 2, VICTIM), 0, 0.01);
  assert_true(isnan(max_wait_ms(9, 2, DNS)));
}

UNIT_TEST(computing_jobs_share_the_cores) {
  eight_hogs_and_a_victim(200, 100); // as four of them run on two cores
  assert_near(max_wait_ms(4, 2, VICTIM), 350, 0.01);
  assert_near(max_wait_ms(8, 2, VICTIM), 350, 0.01);
}

UNIT_TEST(look_ups_get_half_of_the_pool_and_do_not_block_others) {
  job_count = 0;
  for (int i = 0; i < 5; i++)
    add(DNS, 0, 100, 0);
  add(VICTIM, 10, 1, 0);
  assert_near(max_wait_ms(4, 2, DNS), 200, 0.01);
  assert_near(max_wait_ms(4, 2, VICTIM), 0, 0.01);
  assert_near(max_wait_ms(9, 2, DNS), 0, 0.01);
}

UNIT_TEST(look_ups_share_one_place_that_goes_to_the_back) {
  job_count = 0;
  add(PLAIN, 0, 100, 0);
  add(DNS, 1, 10, 0);
  add(DNS, 2, 10, 0);
  add(VICTIM, 3, 100, 0);
  add(PLAIN, 150, 100, 0); // after the first look-up has started, and so behind the second
  assert_near(max_wait_ms(1, 2, VICTIM), 107, 0.01);
  assert_near(max_wait_ms(1, 2, DNS), 208, 0.01);
}

UNIT_TEST(look_ups_at_their_limit_lose_their_place) {
  job_count = 0;
  add(DNS, 0, 100, 0);
  add(PLAIN, 0, 50, 0);
  add(DNS, 1, 10, 0);
  for (int i = 0; i < 2; i++)
    add(PLAIN, 2, 200, 0);
  assert_near(max_wait_ms(2, 2, DNS), 249, 0.01);
}

UNIT_TEST(a_job_behind_stuck_ones_waits_to_the_end) {
  eight_hogs_and_a_victim(10000, 0);
  for (int i = 0; i < 8; i++)
    jobs[i].state = JOB_RUNNING;
  assert_near(max_wait_ms(8, 2, VICTIM), 9950, 0.01);
  assert_near(max_wait_ms(9, 2, VICTIM), 0, 0.01);
}

// A plain queue: each job takes the worker that is free first.
static double plain_max_wait_ms(unsigned size) {
  double free_at[JOBS_MAX] = {0};
  double longest = 0;
  for (size_t i = 0; i < job_count; i++) {
    double *first = free_at;
    for (unsigned worker = 1; worker < size; worker++)
      first = free_at[worker] < *first ? &free_at[worker] : first;
    double start = fmax(*first, (double)jobs[i].queued);
    longest = fmax(longest, start - (double)jobs[i].queued);
    *first = start + jobs[i].run;
  }
  return longest / MS;
}

UNIT_TEST(random_sleepers_wait_as_in_a_plain_queue) {
  for (uint64_t round = 0, seed = 5; round < 300; round++) {
    job_count = 0;
    double at = 0;
    for (uint64_t left = 1 + random_below(&seed, JOBS_MAX); left; left--) {
      at += (double)random_below(&seed, 4) * (double)random_below(&seed, 8);
      add(PLAIN, at, (double)random_below(&seed, 300), 0);
    }
    unsigned size = 1 + random_below(&seed, 40);
    assert_near(max_wait_ms(size, 1, PLAIN), plain_max_wait_ms(size), 0.01);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sleeping_jobs_gain_from_each_worker),
      cmocka_unit_test(computing_jobs_share_the_cores),
      cmocka_unit_test(look_ups_get_half_of_the_pool_and_do_not_block_others),
      cmocka_unit_test(look_ups_share_one_place_that_goes_to_the_back),
      cmocka_unit_test(look_ups_at_their_limit_lose_their_place),
      cmocka_unit_test(a_job_behind_stuck_ones_waits_to_the_end),
      cmocka_unit_test(random_sleepers_wait_as_in_a_plain_queue),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

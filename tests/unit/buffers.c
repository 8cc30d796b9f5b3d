// What host threads and the helper share without a lock. CI runs this under ThreadSanitizer too.
#include <pthread.h>
#include <sched.h>

#include "core/ring.h"
#include "measure/job.h"
#include "support/unit.h"

enum { EVENTS = 200000, RING_SIZE = 64 << 10 };

static const char padding[] = "text of a length that differs from one event to the next";
static _Atomic bool is_done;

static const char *subject_for(uint64_t number) {
  return padding + number % sizeof padding;
}

static void *fill_ring(void *ring) {
  for (uint64_t i = 1; i <= EVENTS; i++) {
    ring_put(ring, EVENT_job, i, &(struct job_event){.job = i, .subject = subject_for(i)});
    if (i % 500 == 0)
      sched_yield();
  }
  is_done = true;
  return NULL;
}

static pthread_t start(void *(*work)(void *), void *argument) {
  pthread_t thread;
  is_done = false;
  assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
  return thread;
}

UNIT_TEST(every_event_arrives_whole_and_in_order_or_is_counted_as_lost) {
  static struct ring ring;
  assert_true(ring_init(&ring, RING_SIZE));
  pthread_t writer = start(fill_ring, &ring);
  uint64_t received = 0;
  for (uint64_t last = 0; !is_done || ring_used(&ring);) {
    if (!ring_used(&ring))
      continue;
    struct record_header header;
    struct event event;
    const uint8_t *record = ring_at(&ring, ring.tail, &header);
    assert_true(
        event_decode(&event, header.id, record + sizeof header, header.size - sizeof header));
    assert_true(event.as.job.job > last && event.as.job.job == header.timestamp);
    assert_string_equal(event.as.job.subject, subject_for(event.as.job.job));
    last = event.as.job.job;
    received++;
    ring.tail += header.size;
  }
  pthread_join(writer, NULL);
  assert_true(received > 0);
  assert_int_equal(received + ring.lost, EVENTS);
  ring_free(&ring);
}

UNIT_TEST(a_ring_that_nobody_empties_drops_and_never_waits) {
  static struct ring ring;
  assert_true(ring_init(&ring, RING_SIZE));
  fill_ring(&ring);
  assert_in_range(ring_used(&ring), RING_SIZE - RECORD_MAX, RING_SIZE);
  assert_in_range(ring.lost, EVENTS - 1000, EVENTS - 100);
  ring_free(&ring);
}

static void *fill_histogram(void *histogram) {
  for (uint64_t i = 1; i <= EVENTS; i++)
    histogram_add(histogram, i * 37 % 100003);
  is_done = true;
  return NULL;
}

UNIT_TEST(a_histogram_taken_while_it_fills_misses_nothing) {
  static struct histogram histogram;
  static struct bucket_writer bytes;
  pthread_t writer = start(fill_histogram, &histogram);
  uint64_t count = 0;
  uint64_t max = 0;
  for (bool was_done = false; !was_done;) {
    was_done = is_done;
    struct bucket_reader reader = bucket_reader_start(histogram_take(&histogram, &bytes));
    max = reader.max > max ? reader.max : max;
    while (bucket_reader_next(&reader))
      count += reader.count;
  }
  pthread_join(writer, NULL);
  assert_int_equal(count, EVENTS);
  assert_int_equal(max, 100002);
}

static _Atomic(struct job *) handed_over;

static void *release_elsewhere(void *unused) {
  while (!is_done || handed_over) {
    struct job *job = atomic_exchange(&handed_over, NULL);
    if (job)
      job_release(job, NULL);
    else
      sched_yield();
  }
  return unused;
}

UNIT_TEST(jobs_released_on_another_thread_are_used_again) {
  static struct job_store store;
  pthread_t releaser = start(release_elsewhere, NULL);
  for (int i = 0; i < 2000; i++) {
    struct job *job = job_take(&store);
    assert_int_equal(job->stage, JOB_FREE);
    job->stage = JOB_IN_QUEUE;
    struct job *unclaimed = atomic_exchange(&handed_over, job);
    if (unclaimed)
      job_release(unclaimed, &store);
    if (i % 100 == 0)
      sched_yield();
  }
  is_done = true;
  pthread_join(releaser, NULL);
  assert_int_equal(job_store_in_flight(&store), 0);
  assert_in_range(store.chunks->used, 1, 4);
  job_store_free(&store);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_event_arrives_whole_and_in_order_or_is_counted_as_lost),
      cmocka_unit_test(a_ring_that_nobody_empties_drops_and_never_waits),
      cmocka_unit_test(a_histogram_taken_while_it_fills_misses_nothing),
      cmocka_unit_test(jobs_released_on_another_thread_are_used_again),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

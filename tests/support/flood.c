// Writes a well-formed trace with far more of one thing than the analyzer keeps.
//
//   flood FOLDER THING COUNT
#include <stdio.h>
#include <stdlib.h>

#include "buckets.h"
#include "write_event.h"

#define MS ((uint64_t)1000000)
#define ORIGIN (1000 * MS)
#define STALL (60 * MS)

enum { MAIN = 1 }; // the main loop, and its thread

static struct ctf_writer writer;
static uint64_t now = ORIGIN;
static uint32_t count;

#define PUT(...) APPEND_EVENT(writer, events, now, __VA_ARGS__)

static const char *numbered(const char *prefix, uint32_t number) {
  static char text[32];
  snprintf(text, sizeof text, "%s%u", prefix, number);
  return text;
}

static void put_function(uint32_t number) {
  PUT(frame, .frame = number, .function = numbered("function", number), .file = "/app.js",
      .line = number, .function_start = number);
}

static void put_span(uint64_t start) {
  PUT(span, .loop = MAIN, .serial = start, .start = start, .finished = true,
      .phases = {[PHASE_CHECK] = now - start});
}

// Each has its own culprit, and is longer than the last.
static void stalls(uint32_t i) {
  uint64_t start = now;
  put_function(i);
  for (uint64_t age = 10 * MS; age < STALL; age += 10 * MS)
    PUT(sample, .tid = MAIN, .time = start + age, .stack = i);
  now += STALL + (uint64_t)i * 1000;
  put_span(start);
  PUT(heartbeat, .time = now);
}

static void samples(uint32_t i) {
  if (i == 1)
    put_function(1);
  PUT(sample, .tid = MAIN, .time = now += MS, .stack = 1);
  if (i == count)
    put_span(ORIGIN);
}

static void put_worker(uint32_t i, uint64_t end) {
  PUT(loop, .loop = MAIN + i, .tid = MAIN + i, .role = ROLE_WORKER, .stage = STAGE_READY,
      .start = now, .ready = now, .end = end);
  PUT(loop_summary, .loop = MAIN + i, .begin = now, .end = now + MS, .turns = 1, .waited = MS);
  now += MS;
}

static void loops(uint32_t i) {
  put_worker(i, now + MS);
  PUT(heartbeat, .time = now);
}

static void loops_at_once(uint32_t i) {
  put_worker(i, 0);
}

// The one in the middle waits a second, and the others 60 ms.
static void slow_jobs(uint32_t i) {
  static struct bucket_writer waits;
  uint64_t wait = i == count / 2 ? 1000 * MS : STALL;
  PUT(job, .job = i, .loop = MAIN, .worker = i % 4, .state = JOB_DELIVERED, .queued = now += 5 * MS,
      .wait = wait, .run = 20 * MS, .subject = numbered("/", i));
  if (i < count)
    return;
  bucket_writer_start(&waits, 1000 * MS);
  bucket_writer_add(&waits, bucket_of(STALL), count - 1);
  bucket_writer_add(&waits, bucket_of(1000 * MS), 1);
  PUT(job_summary, .begin = ORIGIN, .end = now, .submitted = count);
  PUT(job_times, .begin = ORIGIN, .end = now, .waits = bucket_writer_bytes(&waits));
}

static void queued_jobs(uint32_t i) {
  if (i == 1)
    PUT(pool_summary, .begin = now, .end = now, .size = 4, .depth = count);
  PUT(open_job, .job = i, .loop = MAIN, .state = JOB_QUEUED, .queued = now += 1000);
}

static void kinds(uint32_t i) {
  PUT(job_kind, .kind = i, .label = numbered("kind", i));
  PUT(job_summary, .kind = i, .begin = now, .end = now, .submitted = 1);
}

static const struct flood {
  const char *thing;
  void (*put_one)(uint32_t i);
} floods[] = {{"stalls", stalls},       {"samples", samples},
              {"loops", loops},         {"loops-at-once", loops_at_once},
              {"slow-jobs", slow_jobs}, {"queued-jobs", queued_jobs},
              {"kinds", kinds},         {0}};

static void put_start(void) {
  PUT(process, .format = TRACE_FORMAT, .identity = 1, .pid = MAIN, .start = now,
      .long_span = 10 * MS, .stall = 50 * MS, .is_node = true, .millicores = 8000,
      .program = "/usr/bin/node", .script = "/app.js");
  PUT(loop, .loop = MAIN, .tid = MAIN, .stage = STAGE_READY, .start = now, .ready = now);
  PUT(loop_summary, .loop = MAIN, .begin = now, .end = now, .turns = 1, .waited = MS);
  PUT(job_kind, .label = "fs.open");
  PUT(pool_summary, .begin = now, .end = now, .size = 4);
}

int main(int argc, char **argv) {
  const struct flood *flood = floods;
  while (argc == 4 && flood->thing && strcmp(flood->thing, argv[2]) != 0)
    flood++;
  if (argc != 4 || !flood->thing || ctf_writer_open(&writer, argv[1], "node", 0, (uint64_t)1 << 40))
    return 2;
  count = strtoul(argv[3], NULL, 10);
  put_start();
  for (uint32_t i = 1; i <= count; i++)
    flood->put_one(i);
  PUT(heartbeat, .time = now += 2000 * MS, .ending = ENDING_EXIT);
  ctf_writer_flush(&writer);
  return writer.events.lost > 0;
}

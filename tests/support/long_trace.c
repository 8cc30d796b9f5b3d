// Writes the trace of an imaginary busy server, far faster than one could be recorded.
//
//   long-trace FOLDER SECONDS PROCESSES LOOPS DETAILED_TURNS
//
// In every period of 200 ms each loop works for 20 ms in short turns, and the pool runs slow jobs.
// In every fifth, each loop stalls for 50 to 100 ms, in one of many stacks. Seven tenths of the way
// in, the last process has its one spike: a stall of 170 ms, and a queue that is 900 deep.
#include <stdio.h>
#include <stdlib.h>

#include "buckets.h"
#include "support/unit.h"
#include "support/write_event.h"

#define MS ((uint64_t)1000000)
#define PERIOD (200 * MS)
#define ORIGIN (1000 * MS)
#define SPIKE (170 * MS)

// GLib leaks a table on purpose past 2,048 interned strings, which the leak checker would report.
enum { DEPTH = 30, FRAMES_PER_LEVEL = 40, FRAMES = DEPTH * FRAMES_PER_LEVEL, PATHS = 300 };
enum { STACKS = 6000, WORKERS = 4, TURNS = 100, SPIKE_DEPTH = 900 };
enum { KIND_HASH, KIND_OPEN };

static struct ctf_writer writer;
static uint64_t seed = 1;
static uint64_t now;
static uint64_t job_count;

#define PUT(stream, ...) APPEND_EVENT(writer, stream, now, __VA_ARGS__)

static struct bytes histogram(struct bucket_writer *buckets, uint64_t value, uint32_t count) {
  bucket_writer_start(buckets, value);
  bucket_writer_add(buckets, bucket_of(value), count);
  return bucket_writer_bytes(buckets);
}

static void put_stacks(void) {
  for (uint32_t frame = 1; frame <= FRAMES; frame++) {
    char function[32];
    char file[64];
    snprintf(function, sizeof function, "handleRequest%u", frame);
    snprintf(file, sizeof file, "/srv/app/src/routes/module%u.js", frame / 10);
    PUT(events, frame, .frame = frame, .function = function, .file = file, .line = frame);
  }
  for (uint32_t stack = 1; stack <= STACKS; stack++) {
    uint32_t frames[DEPTH];
    for (uint32_t i = 0; i < DEPTH; i++) // callers vary less than what they call
      frames[i] = 1 + i * FRAMES_PER_LEVEL +
                  (uint32_t)random_below(&seed, i < 8    ? FRAMES_PER_LEVEL
                                                : i < 12 ? 3
                                                         : 1);
    PUT(events, stack, .stack = FRAMES + stack, .frames = {(uint8_t *)frames, sizeof frames});
  }
}

static void put_start(uint32_t pid, uint32_t loops) {
  now = ORIGIN;
  PUT(events, process, .format = TRACE_FORMAT, .identity = pid, .pid = pid, .start = ORIGIN,
      .long_span = 10 * MS, .stall = 50 * MS, .is_node = true, .millicores = 8000,
      .program = "/usr/bin/node", .script = "/srv/app/server.js", .directory = "/srv/app");
  for (uint32_t loop = 1; loop <= loops; loop++)
    PUT(events, loop, .loop = loop, .tid = pid + loop - 1,
        .role = loop > 1 ? ROLE_WORKER : ROLE_MAIN, .stage = STAGE_READY, .start = ORIGIN,
        .ready = ORIGIN);
  PUT(events, job_kind, .kind = KIND_HASH, .label = "crypto.scrypt");
  PUT(events, job_kind, .kind = KIND_OPEN, .label = "fs.open");
  put_stacks();
}

static void put_stall(uint32_t loop, uint32_t tid, uint64_t length) {
  uint64_t start = now - PERIOD + MS;
  for (uint64_t age = 10 * MS; age < length; age += 10 * MS)
    PUT(events, sample, .tid = tid, .time = start + age, .job = start,
        .stack = FRAMES + 1 + (uint32_t)random_below(&seed, STACKS));
  PUT(events, span, .loop = loop, .serial = start, .start = start, .finished = true,
      .phases = {[PHASE_CHECK] = length});
}

static void put_loop(uint32_t loop, uint64_t stalled, uint64_t detailed_turns) {
  static struct bucket_writer spans, timeouts;
  uint64_t timers = random_below(&seed, 10 * MS);
  PUT(events, loop_summary, .loop = loop, .begin = now - PERIOD, .end = now, .turns = TURNS,
      .timeout_finite = TURNS, .woken_by_event = TURNS, .waited = PERIOD - 20 * MS - stalled,
      .phases = {[PHASE_TIMERS] = timers, [PHASE_POLL] = 20 * MS - timers},
      .spans = histogram(&spans, 20 * MS / TURNS, TURNS),
      .timeouts = histogram(&timeouts, 40, TURNS));
  for (uint64_t turn = 0; turn < detailed_turns; turn++) {
    uint64_t start = now - PERIOD + turn * PERIOD / detailed_turns;
    PUT(detail, poll, .loop = loop, .turn = turn, .start = start, .duration = 500,
        .timeout_ms = 40);
    PUT(detail, short_span, .loop = loop, .start = start + 500, .phases = {[PHASE_POLL] = 500});
  }
}

static void put_job(uint32_t kind, uint16_t worker, uint64_t wait, uint64_t run) {
  static struct bucket_writer waits, runs;
  char path[64];
  snprintf(path, sizeof path, "/srv/app/uploads/%u.png", (unsigned)random_below(&seed, PATHS));
  PUT(detail, job, .job = ++job_count, .kind = kind, .loop = 1, .worker = worker,
      .state = JOB_DELIVERED, .queued = now - PERIOD + job_count % 8, .wait = wait, .run = run,
      .cpu = (int64_t)run, .subject = kind == KIND_OPEN ? path : "");
  PUT(events, job_summary, .kind = kind, .begin = now - PERIOD, .end = now, .submitted = 1,
      .worked = run);
  PUT(events, job_times, .kind = kind, .begin = now - PERIOD, .end = now, .worked = run,
      .waits = histogram(&waits, wait, 1), .runs = histogram(&runs, run, 1));
}

static void put_pool(bool is_spike) {
  uint64_t run = is_spike ? SPIKE : 6 * MS + random_below(&seed, 60 * MS);
  for (unsigned worker = 1; worker <= WORKERS; worker++)
    put_job(KIND_HASH, worker, 0, run);
  put_job(KIND_OPEN, 1, run + 10, MS / 10);
  PUT(events, pool_summary, .begin = now - PERIOD, .end = now, .size = WORKERS,
      .max_depth = is_spike ? SPIKE_DEPTH : 1 + (uint32_t)random_below(&seed, 20));
}

struct shape {
  uint64_t periods, processes, loops, detailed_turns;
};

static void put_process(uint32_t pid, const struct shape *shape, bool has_spike) {
  put_start(pid, shape->loops);
  for (uint64_t period = 0; period < shape->periods; period++) {
    bool is_spike = has_spike && period == shape->periods * 7 / 10;
    now += PERIOD;
    for (uint32_t loop = 1; loop <= shape->loops; loop++) {
      uint64_t stalled = period % 5 == 3 ? 50 * MS + random_below(&seed, 50 * MS) : 0;
      stalled = is_spike && loop == shape->loops ? SPIKE : stalled;
      if (stalled)
        put_stall(loop, pid + loop - 1, stalled);
      put_loop(loop, stalled, shape->detailed_turns);
    }
    put_pool(is_spike);
    PUT(events, heartbeat, .time = now,
        .ending = period + 1 == shape->periods ? ENDING_EXIT : ENDING_NONE);
  }
  ctf_writer_flush(&writer);
  ctf_writer_release(&writer);
}

int main(int argc, char **argv) {
  if (argc != 6)
    return 2;
  struct shape shape = {5 * strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10),
                        strtoull(argv[4], NULL, 10), strtoull(argv[5], NULL, 10)};
  for (uint32_t i = 1; i <= shape.processes; i++) {
    char name[32];
    snprintf(name, sizeof name, "node-%u", 1000 * i);
    memset(&writer, 0, sizeof writer);
    if (ctf_writer_open(&writer, argv[1], name, 0, (uint64_t)1 << 40))
      return 1;
    put_process(1000 * i, &shape, i == shape.processes);
    if (writer.events.lost || writer.detail.lost)
      return 1;
  }
  return 0;
}

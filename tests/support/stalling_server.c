#include "support/stalling_server.h"

#include <stdio.h>
#include <stdlib.h>

#include "buckets.h"
#include "support/unit.h"
#include "thresholds.h"

#define MS NS_PER_MS
#define PERIOD REPORT_PERIOD_NS

enum { LOOP = 1, TID = 7, DEPTH = 24, TURNS = 40, KINDS = 2, HANDLERS = 12 };

const char *const server_culprits[] = {"dedupe", "render", "parse", "hash", "walk"};
const char *const server_routes[] = {"/orders/:id", "/", "/upload", "/login", "/search"};

static void put(struct stalling_server *server, enum event_id id, const void *fields) {
  static uint8_t record[RECORD_MAX];
  event_encode(record, id, server->now, fields);
  ctf_writer_route(&server->writer, record, id == EVENT_job ? CTF_DETAIL : CTF_EVENTS);
}

#define PUT(name, ...) put(server, EVENT_##name, &(struct name##_event){__VA_ARGS__})
#define BELOW(limit) random_below(&server->seed, limit)

struct stalling_server *server_begin(const char *folder, uint32_t pid, uint64_t cap) {
  struct stalling_server *server = calloc(1, sizeof *server);
  char name[32];
  snprintf(name, sizeof name, "node-%u-0123abcd", pid);
  if (ctf_writer_open(&server->writer, folder, name, SERVER_EPOCH, cap))
    abort();
  server->seed = pid;
  server->now = SERVER_MINUTE;
  server->first_number = 1;
  PUT(process, .format = TRACE_FORMAT, .identity = (uint64_t)pid << 32, .pid = pid,
      .start = server->now, .wall_offset = SERVER_EPOCH, .long_span = LONG_SPAN_NS,
      .stall = DEFAULT_STALL_NS, .is_node = true, .millicores = 4000, .program = "/usr/bin/node",
      .script = "/srv/app.js", .directory = "/srv");
  PUT(loop, LOOP, TID, ROLE_MAIN, STAGE_READY, server->now, .ready = server->now);
  PUT(job_kind, 0, .label = "fs.stat");
  PUT(job_kind, 1, .label = "zlib");
  return server;
}

// The first few are the user's functions. The rest are those of packages.
static uint32_t put_frame(struct stalling_server *server, uint32_t index) {
  char function[32], file[80];
  if (!server->is_written[index]) {
    snprintf(function, sizeof function, "%s%u", index < HANDLERS ? "handle" : "step", index);
    snprintf(file, sizeof file, "/srv/%s/module%u.js",
             index < HANDLERS ? "src" : "node_modules/framework/lib", index / 10);
    PUT(frame, server->first_number + index,
        .function = index < SERVER_CULPRITS ? server_culprits[index] : function, .file = file,
        .line = 1 + index, .function_start = 100 * index, .is_resolved = true);
  }
  server->is_written[index] = true;
  return server->first_number + index;
}

// One of many stacks in which this function of the user's calls into packages.
static uint32_t put_stack(struct stalling_server *server, uint32_t function) {
  uint32_t index = SERVER_FRAMES + function + HANDLERS * BELOW(SERVER_STACKS / HANDLERS);
  uint32_t frames[DEPTH];
  if (!server->is_written[index]) {
    uint64_t seed = index;
    for (uint32_t i = 0; i < DEPTH; i++)
      frames[i] = put_frame(server, i < 4    ? 100 + random_below(&seed, SERVER_FRAMES - 100)
                                    : i == 4 ? function
                                             : HANDLERS + i);
    PUT(stack, server->first_number + index, {(uint8_t *)frames, sizeof frames});
  }
  server->is_written[index] = true;
  return server->first_number + index;
}

static void put_usage(struct stalling_server *server, uint64_t time, uint64_t cpu) {
  PUT(usage, TID, time, cpu, .process_cpu_clock = cpu);
}

// Which culprit leads changes from minute to minute.
static uint64_t put_stall(struct stalling_server *server, uint64_t start) {
  unsigned culprit = (BELOW(2) ? start / SERVER_MINUTE : BELOW(SERVER_CULPRITS)) % SERVER_CULPRITS;
  uint64_t length = 50 * MS + BELOW(BELOW(50) ? 30 * MS : 120 * MS);
  put_usage(server, start - MS, server->cpu);
  for (uint64_t age = SAMPLE_INTERVAL_NS; age < length; age += SAMPLE_INTERVAL_NS) {
    put_usage(server, start + age, server->cpu + age);
    PUT(sample, TID, start + age, .job = start, .stack = put_stack(server, culprit),
        .method = "GET", .route = server_routes[culprit],
        .weight = age == 2 * SAMPLE_INTERVAL_NS ? PROFILED_AGE_NS : 0);
  }
  put_usage(server, start + length + MS, server->cpu += length);
  PUT(span, LOOP, start, start, .finished = true, .phases = {[PHASE_POLL] = length},
      .cpu_clock = server->cpu);
  PUT(cpu_summary, server->now - PERIOD, server->now, 4, .total = length, .main_loop = length);
  struct server_truth *truth = &server->minute;
  server->stalls++;
  truth->stalls[culprit]++;
  truth->stall_time[culprit] += (double)length;
  truth->lengths[start % SERVER_MINUTE / PERIOD] = (double)length;
  truth->longest_culprit = (double)length > truth->longest ? culprit : truth->longest_culprit;
  truth->longest = fmax(truth->longest, (double)length);
  return length;
}

static void put_turns(struct stalling_server *server, uint64_t stalled) {
  static struct bucket_writer writer;
  static struct bucket_sum spans;
  memset(&spans, 0, sizeof spans);
  uint64_t busy = 0;
  for (int i = 0; i < TURNS; i++) {
    uint64_t length = 20000 + BELOW(MS / 2);
    bucket_sum_add_value(&spans, length);
    busy += length;
  }
  if (BELOW(4) == 0)
    PUT(sample, TID, server->now - 2 * MS, .weight = 4 * (uint32_t)busy, .is_profile_only = true,
        .stack = put_stack(server, SERVER_CULPRITS + BELOW(HANDLERS - SERVER_CULPRITS)));
  PUT(loop_summary, LOOP, server->now - PERIOD, server->now, .turns = TURNS,
      .timeout_infinite = TURNS, .woken_by_event = TURNS, .waited = PERIOD - busy - stalled,
      .phases = {[PHASE_POLL] = busy}, .spans = bucket_sum_encode(&spans, &writer));
  server->minute.busy += (double)(busy + stalled);
}

static struct bytes histogram(struct bucket_writer *buckets, uint64_t value) {
  bucket_writer_start(buckets, value);
  bucket_writer_add(buckets, bucket_of(value), 1);
  return bucket_writer_bytes(buckets);
}

static void put_job(struct stalling_server *server) {
  static struct bucket_writer writers[2];
  uint32_t kind = BELOW(KINDS);
  uint64_t begin = server->now - PERIOD, wait = 1000 + BELOW(3 * MS), run = 1000 + BELOW(MS);
  PUT(job_summary, kind, begin, server->now, .submitted = 1, .worked = run);
  PUT(job_times, kind, begin, server->now, .worked = run, .waits = histogram(&writers[0], wait),
      .runs = histogram(&writers[1], run));
  PUT(pool_summary, begin, server->now, 4, .max_depth = 1);
  server->minute.jobs++;
  server->minute.longest_wait = fmax(server->minute.longest_wait, (double)wait);
}

static void put_heartbeat(struct stalling_server *server, enum process_ending ending) {
  PUT(heartbeat, server->now, server->writer.events.lost, .ending = ending,
      .detail_since = server->writer.detail_since, .wall_offset = SERVER_EPOCH);
  if (!ctf_writer_flush(&server->writer))
    return;
  memset(server->is_written, 0, sizeof server->is_written);
  server->first_number += sizeof server->is_written;
}

void server_add_period(struct stalling_server *server) {
  uint64_t begin = server->now;
  if (begin % SERVER_MINUTE == 0)
    server->minute = (struct server_truth){0};
  server->now += PERIOD;
  put_turns(server, BELOW(5) < 3 ? put_stall(server, begin + 2 * MS) : 0);
  if (BELOW(2))
    put_job(server);
  put_heartbeat(server, ENDING_NONE);
}

void server_add_minute(struct stalling_server *server) {
  do
    server_add_period(server);
  while (server->now % SERVER_MINUTE);
}

void server_end(struct stalling_server *server) {
  put_heartbeat(server, ENDING_EXIT);
  ctf_writer_release(&server->writer);
}

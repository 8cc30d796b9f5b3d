// Its loops work in short turns, fall quiet, and stall, also across periods and within a hair of
// the threshold. Workers come and go, and jobs queue in bursts.
#include "support/random_trace.h"

#include <stdio.h>
#include <stdlib.h>

#include "buckets.h"
#include "support/unit.h"
#include "thresholds.h"

#define MS NS_PER_MS
#define PERIOD REPORT_PERIOD_NS

enum { MAIN = 1, CULPRITS = 5, KINDS = 3 };

static const char *const routes[] = {"/orders/:id", "/search"};

static void put(struct random_trace *trace, enum event_id id, const void *fields) {
  static uint8_t record[RECORD_MAX];
  event_encode(record, id, trace->now, fields);
  ctf_writer_route(&trace->writer, record, id == EVENT_job ? CTF_DETAIL : CTF_EVENTS);
}

#define PUT(name, ...) put(trace, EVENT_##name, &(struct name##_event){__VA_ARGS__})
#define BELOW(limit) random_below(&trace->seed, limit)

static void put_identity(struct random_trace *trace, uint32_t id, uint64_t end) {
  PUT(loop, .loop = id, .tid = id, .role = id == MAIN ? ROLE_MAIN : ROLE_WORKER,
      .stage = STAGE_READY, .start = trace->start, .ready = trace->start, .end = end);
}

static void put_functions(struct random_trace *trace) {
  static const char *const names[CULPRITS] = {"parse", "render", "sort", "hash", "walk"};
  for (uint32_t i = 0; i < CULPRITS; i++)
    PUT(frame, .frame = 1 + i, .function = names[i], .file = "/srv/app.js", .line = 10 * i + 1);
}

struct random_trace *random_trace_begin(const char *folder, uint64_t seed, uint64_t cap) {
  static const char *const kinds[KINDS] = {"fs.stat", "zlib", "dns.lookup"};
  struct random_trace *trace = calloc(1, sizeof *trace);
  char name[32];
  snprintf(name, sizeof name, "node-%u", (unsigned)seed);
  if (ctf_writer_open(&trace->writer, folder, name, 0, cap))
    abort();
  trace->seed = seed;
  trace->start = trace->now = 1000 * MS + BELOW(1000 * MS);
  PUT(process, .format = TRACE_FORMAT, .identity = seed, .pid = (uint32_t)seed, .start = trace->now,
      .long_span = LONG_SPAN_NS, .stall = DEFAULT_STALL_NS, .is_node = true, .millicores = 4000,
      .program = "/usr/bin/node", .script = "/srv/app.js", .directory = "/srv");
  trace->loop_count = 1 + BELOW(RANDOM_LOOPS_MAX);
  for (uint32_t i = 0; i < trace->loop_count; i++)
    put_identity(trace, trace->loops[i].id = ++trace->last_loop, 0);
  for (uint32_t kind = 0; kind < KINDS; kind++)
    PUT(job_kind, .kind = kind, .family = kind == 2 ? FAMILY_DNS : FAMILY_LIBUV,
        .label = kinds[kind]);
  put_functions(trace);
  return trace;
}

static uint64_t random_span_length(struct random_trace *trace) {
  switch (BELOW(4)) {
  case 0:
    return DEFAULT_STALL_NS - MS / 2 + BELOW(MS);
  case 1:
    return LONG_SPAN_NS + BELOW(40 * MS);
  default:
    return 50 * MS + BELOW(BELOW(8) ? 100 * MS : 700 * MS);
  }
}

// Returns how much of the period the span takes.
static uint64_t put_long_span(struct random_trace *trace, struct random_loop *loop) {
  uint64_t begin = trace->now - PERIOD;
  uint64_t from = loop->stall_start > begin ? loop->stall_start : begin;
  uint64_t until = loop->stall_end < trace->now ? loop->stall_end : trace->now;
  for (uint64_t time = from + 5 * MS; time < until; time += SAMPLE_INTERVAL_NS)
    PUT(sample, .tid = loop->id, .time = time, .job = loop->stall_start,
        .state = loop->stall_start % 2 ? THREAD_SLEEPING : THREAD_RUNNING,
        .stack = 1 + loop->stall_start % CULPRITS, .method = "GET",
        .route = routes[loop->stall_start % 7 % 2]);
  struct span_event span = {loop->id, loop->stall_start, loop->stall_start,
                            .finished = until == loop->stall_end};
  double length = (double)(span.phases[loop->stall_start % 3 * 2] = until - loop->stall_start);
  put(trace, EVENT_span, &span);
  if (span.finished && length >= DEFAULT_STALL_NS) {
    trace->truth.stalls++;
    trace->truth.stall_time += length;
    trace->truth.longest_stall = fmax(trace->truth.longest_stall, length);
  }
  loop->stall_end = span.finished ? 0 : loop->stall_end;
  return until - from;
}

static void put_short_turns(struct random_trace *trace, uint32_t id, uint64_t room, bool waits) {
  static struct bucket_writer writer;
  struct bucket_sum spans = {0};
  struct loop_summary_event summary = {id, trace->now - PERIOD, trace->now, .waiting = waits,
                                       .waited = room};
  for (uint64_t left = BELOW(40); left && summary.waited > 3 * MS; left--, summary.turns++) {
    uint64_t length = 1000 + BELOW(BELOW(10) ? MS / 10 : 3 * MS - 1000);
    bucket_sum_add_value(&spans, length);
    summary.phases[BELOW(PHASE_COUNT)] += length;
    summary.waited -= length;
  }
  if (summary.turns > 20 && room == PERIOD)
    PUT(sample, .tid = id, .time = trace->now - PERIOD / 2, .stack = 1 + summary.turns % CULPRITS,
        .method = "GET", .route = routes[summary.turns % 2], .weight = 8 * MS,
        .is_profile_only = true);
  summary.spans = bucket_sum_encode(&spans, &writer);
  put(trace, EVENT_loop_summary, &summary);
  trace->truth.turns += (double)summary.turns;
}

static void put_loop(struct random_trace *trace, struct random_loop *loop, bool is_calm) {
  uint64_t begin = trace->now - PERIOD;
  trace->truth.time += PERIOD;
  if (loop->quiet_since && BELOW(6))
    return;
  if (loop->quiet_since && loop->quiet_since < begin)
    PUT(loop_summary, loop->id, loop->quiet_since, begin, .waiting = true,
        .waited = begin - loop->quiet_since);
  if (!loop->stall_end && !is_calm && BELOW(3) == 0) {
    loop->stall_start = begin + BELOW(PERIOD - 20 * MS);
    loop->stall_end = loop->stall_start + random_span_length(trace);
  }
  uint64_t stalled = loop->stall_end ? put_long_span(trace, loop) : 0;
  loop->quiet_since = !loop->stall_end && BELOW(8) == 0 ? trace->now : 0;
  put_short_turns(trace, loop->id, PERIOD - stalled, loop->quiet_since);
  if (loop->id == MAIN || loop->stall_end || loop->quiet_since || is_calm || BELOW(60))
    return;
  put_identity(trace, loop->id, trace->now);
  put_identity(trace, loop->id = ++trace->last_loop, 0);
}

// A burst of one kind that is queued at once, and done within the period.
static void put_jobs(struct random_trace *trace) {
  static struct bucket_writer writers[2];
  struct bucket_sum waits = {0};
  struct bucket_sum runs = {0};
  uint32_t count = 1 + (uint32_t)BELOW(24);
  uint64_t run = SLOW_JOB_NS + BELOW(20 * MS);
  struct job_summary_event all = {(uint32_t)BELOW(KINDS), trace->now - PERIOD, trace->now, count,
                                  .worked = count * run};
  for (uint32_t i = 0; i < count; i++) {
    uint64_t wait = i / RANDOM_WORKERS * run;
    PUT(job, .job = (uint64_t)++trace->truth.jobs, .kind = all.kind, .loop = MAIN,
        .worker = i % RANDOM_WORKERS, .state = JOB_DELIVERED, .queued = all.begin + MS,
        .wait = wait, .run = run, .subject = "");
    bucket_sum_add_value(&waits, wait);
    bucket_sum_add_value(&runs, run);
  }
  trace->truth.longest_wait = fmax(trace->truth.longest_wait, (double)waits.max);
  put(trace, EVENT_job_summary, &all);
  PUT(job_times, all.kind, all.begin, all.end, .worked = all.worked,
      .waits = bucket_sum_encode(&waits, &writers[0]),
      .runs = bucket_sum_encode(&runs, &writers[1]));
  PUT(pool_summary, all.begin, all.end, RANDOM_WORKERS, .max_depth = count);
}

static void put_heartbeat(struct random_trace *trace, enum process_ending ending) {
  PUT(heartbeat, .time = trace->now, .ending = ending, .detail_since = trace->writer.detail_since);
  if (ctf_writer_flush(&trace->writer))
    put_functions(trace);
}

static void add_period(struct random_trace *trace, bool is_calm) {
  trace->now += PERIOD;
  for (uint32_t i = 0; i < trace->loop_count; i++)
    put_loop(trace, &trace->loops[i], is_calm);
  if (!is_calm && BELOW(3) == 0)
    put_jobs(trace);
  put_heartbeat(trace, ENDING_NONE);
}

void random_trace_add_periods(struct random_trace *trace, unsigned count) {
  while (count--)
    add_period(trace, false);
}

void random_trace_end(struct random_trace *trace) {
  for (int i = 0; i < 5; i++) // longer than any stall
    add_period(trace, true);
  put_heartbeat(trace, ENDING_EXIT);
  ctf_writer_release(&trace->writer);
}

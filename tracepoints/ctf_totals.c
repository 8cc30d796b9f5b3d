#include "ctf_totals.h"

#include "job_times.h"
#include "sparse.h"

// Loops that have ended are added to one of these, by role. They cannot meet a real id.
enum { RETIRED_JOB_WORKERS = ROLE_COUNT, RETIRED_COUNT };
#define RETIRED_ID(role) (UINT32_MAX - (role))

struct loop_total {
  struct loop_event identity;
  struct loop_summary_event summary;
  struct span_event longest[PHASE_COUNT];
  struct folded_stalls_event stalls; // the others, which a histogram cannot count exactly
  struct bucket_sum sums[3];
};

// Only the pages in use cost memory, and only while the folding lasts.
struct folding {
  struct fold_output *output;
  uint64_t stall;
  struct heartbeat_event heartbeat;
  struct pool_summary_event pool;
  struct loop_event live[LOOP_SLOTS]; // of the first pass: loops that have not ended
  size_t live_count;
  size_t told_count; // the first so many were in an earlier stretch, and stay even if they end
  struct loop_event current[LOOP_SLOTS]; // of the second: every loop's latest word, by id
  struct bucket_writer writers[3];
  struct loop_total loops[LOOP_SLOTS + RETIRED_COUNT];
  struct job_summary_event kinds[JOB_KIND_MAX];
  struct job_times_sums times;
};

static void put(struct folding *folding, enum event_id id, const void *fields) {
  fold_put(folding->output, id, fields);
}

struct folding *totals_new(struct fold_output *output) {
  struct folding *folding = sparse_map(sizeof *folding);
  if (folding)
    folding->output = output;
  return folding;
}

void totals_free(struct folding *folding) {
  if (folding)
    munmap(folding, sizeof *folding);
}

static struct loop_event *find_live(struct folding *folding, uint32_t id) {
  for (size_t i = 0; i < folding->live_count; i++)
    if (folding->live[i].loop == id)
      return &folding->live[i];
  return NULL;
}

void totals_note_loop(struct folding *folding, const struct loop_event *loop) {
  struct loop_event *known = find_live(folding, loop->loop);
  bool is_kept = !loop->end || loop->role == ROLE_MAIN ||
                 (known && known < folding->live + folding->told_count);
  if (known)
    *known = is_kept ? *loop : folding->live[--folding->live_count];
  else if (is_kept && folding->live_count < LOOP_SLOTS)
    folding->live[folding->live_count++] = *loop;
}

static struct loop_total *total_of_loop(struct folding *folding, uint32_t id) {
  const struct loop_event *live = find_live(folding, id);
  const struct loop_event *seen = &folding->current[id % LOOP_SLOTS];
  unsigned role = id > RETIRED_ID(RETIRED_COUNT)                ? UINT32_MAX - id
                  : seen->loop == id && seen->is_job_worker     ? RETIRED_JOB_WORKERS
                  : seen->loop == id && seen->role < ROLE_COUNT ? seen->role
                                                                : ROLE_WORKER;
  struct loop_total *total =
      &folding->loops[live ? (size_t)(live - folding->live) : LOOP_SLOTS + role];
  if (!total->identity.loop)
    total->identity = live ? *live
                           : (struct loop_event){.loop = RETIRED_ID(role),
                                                 .role = role < ROLE_COUNT ? role : ROLE_WORKER,
                                                 .stage = STAGE_READY,
                                                 .end = 1,
                                                 .is_job_worker = role == RETIRED_JOB_WORKERS};
  return total;
}

const struct loop_event *totals_loop(struct folding *folding, uint32_t id) {
  return &total_of_loop(folding, id)->identity;
}

const struct loop_event *totals_own_identity(struct folding *folding, uint32_t id) {
  const struct loop_event *seen = &folding->current[id % LOOP_SLOTS];
  return !find_live(folding, id) && seen->loop == id ? seen : totals_loop(folding, id);
}

static const struct loop_event *serving_on(const struct loop_event *loops, size_t count,
                                           uint32_t tid, uint64_t time) {
  for (const struct loop_event *loop = loops; loop < loops + count; loop++)
    if (loop->loop && loop->tid == tid && loop->role <= ROLE_WORKER && time >= loop->ready &&
        (!loop->end || time < loop->end))
      return loop;
  return NULL;
}

const struct loop_event *totals_loop_on(struct folding *folding, uint32_t tid, uint64_t time) {
  const struct loop_event *loop = serving_on(folding->live, folding->live_count, tid, time);
  loop = loop ? loop : serving_on(folding->current, LOOP_SLOTS, tid, time);
  return loop ? totals_loop(folding, loop->loop) : NULL;
}

// Time before a loop was ready is start-up, which its own event accounts for.
static bool is_startup(const struct loop_total *total, bool loading) {
  return loading && total->identity.stage > STAGE_LOADING;
}

static void add_loop_summary(struct folding *folding, const struct loop_summary_event *in) {
  struct loop_total *total = total_of_loop(folding, in->loop);
  struct loop_summary_event *sum = &total->summary;
  sum->begin = sum->begin ? sum->begin : in->begin;
  sum->end = in->end;
  sum->turns += in->turns;
  sum->timeout_finite += in->timeout_finite;
  sum->timeout_infinite += in->timeout_infinite;
  sum->woken_by_event += in->woken_by_event;
  sum->woken_by_signal += in->woken_by_signal;
  bucket_sum_add(&total->sums[1], in->timeouts);
  bucket_sum_add(&total->sums[2], in->timer_lateness);
  if (is_startup(total, in->loading))
    return;
  sum->waiting = in->waiting && !total->identity.end;
  sum->waited += in->waited;
  sum->probed += in->probed;
  for (int i = 0; i < PHASE_COUNT; i++)
    sum->phases[i] += in->phases[i];
  bucket_sum_add(&total->sums[0], in->spans);
}

static void add_stalls(struct folding *folding, const struct folded_stalls_event *in) {
  struct folded_stalls_event *sum = &total_of_loop(folding, in->loop)->stalls;
  sum->count += in->count;
  sum->time += in->time;
}

void totals_add_span(struct folding *folding, uint32_t loop, const uint64_t phases[PHASE_COUNT]) {
  struct loop_total *total = total_of_loop(folding, loop);
  uint64_t length = span_length(phases);
  if (length)
    bucket_sum_add_value(&total->sums[0], length);
  for (int i = 0; i < PHASE_COUNT; i++)
    total->summary.phases[i] += phases[i];
  if (length && length >= folding->stall)
    add_stalls(folding, &(struct folded_stalls_event){loop, .count = 1, .time = length});
}

void totals_add_wait(struct folding *folding, uint32_t loop, uint64_t time) {
  total_of_loop(folding, loop)->summary.waited += time;
}

static void add_span(struct folding *folding, const struct span_event *span) {
  struct loop_total *total = total_of_loop(folding, span->loop);
  if (!span->finished || is_startup(total, span->loading))
    return;
  struct span_event *longest = &total->longest[span_main_phase(span->phases)];
  struct span_event folded =
      span_length(span->phases) > span_length(longest->phases) ? *longest : *span;
  if (span_length(span->phases) > span_length(longest->phases))
    *longest = *span;
  totals_add_span(folding, span->loop, folded.phases);
}

static void add_job_summary(struct folding *folding, const struct job_summary_event *in) {
  struct job_summary_event *sum = &folding->kinds[in->kind % JOB_KIND_MAX];
  sum->kind = in->kind;
  sum->begin = sum->begin ? sum->begin : in->begin;
  sum->end = in->end;
  sum->submitted += in->submitted;
  sum->cancelled += in->cancelled;
  sum->worked += in->worked;
}

static void add_pool_summary(struct pool_summary_event *sum, struct pool_summary_event in) {
  in.begin = sum->begin ? sum->begin : in.begin;
  in.max_depth = in.max_depth > sum->max_depth ? in.max_depth : sum->max_depth;
  *sum = in;
}

void totals_set_threshold(struct folding *folding, uint64_t stall) {
  folding->stall = stall;
}

void totals_add(struct folding *folding, const struct event *event) {
  if (event->id == EVENT_process)
    totals_set_threshold(folding, event->as.process.stall);
  if (event->id == EVENT_process || event->id == EVENT_gap || event->id == EVENT_job_kind)
    put(folding, event->id, &event->as);
  else if (event->id == EVENT_loop)
    folding->current[event->as.loop.loop % LOOP_SLOTS] = event->as.loop;
  else if (event->id == EVENT_loop_summary)
    add_loop_summary(folding, &event->as.loop_summary);
  else if (event->id == EVENT_span)
    add_span(folding, &event->as.span);
  else if (event->id == EVENT_folded_stalls)
    add_stalls(folding, &event->as.folded_stalls);
  else if (event->id == EVENT_job_summary)
    add_job_summary(folding, &event->as.job_summary);
  else if (event->id == EVENT_job_times)
    job_times_add(&folding->times, &event->as.job_times);
  else if (event->id == EVENT_pool_summary)
    add_pool_summary(&folding->pool, event->as.pool_summary);
  else if (event->id == EVENT_heartbeat)
    folding->heartbeat = event->as.heartbeat;
}

// In a stretch, an empty summary would end the wait that an earlier one told of.
static void put_loop(struct folding *folding, struct loop_total *total,
                     const struct stretch_event *stretch) {
  struct loop_summary_event *summary = &total->summary;
  put(folding, EVENT_loop, &total->identity);
  if (stretch && !summary->end) {
    if (!total->sums[0].end && !summary->waited)
      return;
    summary->begin = stretch->begin;
    summary->end = stretch->end;
  }
  summary->loop = total->identity.loop;
  put(folding, EVENT_folded_stalls,
      &(struct folded_stalls_event){summary->loop, summary->end, folding->stall,
                                    total->stalls.count, total->stalls.time});
  summary->spans = bucket_sum_encode(&total->sums[0], &folding->writers[0]);
  summary->timeouts = bucket_sum_encode(&total->sums[1], &folding->writers[1]);
  summary->timer_lateness = bucket_sum_encode(&total->sums[2], &folding->writers[2]);
  put(folding, EVENT_loop_summary, summary);
  for (struct span_event *span = total->longest; span < total->longest + PHASE_COUNT; span++) {
    span->loop = total->identity.loop;
    span->cpu_clock = 0; // which means nothing without the readings around it
    if (span->finished)
      put(folding, EVENT_span, span);
  }
}

void totals_put(struct folding *folding, const struct stretch_event *stretch) {
  for (size_t i = 0; i < folding->live_count; i++)
    put_loop(folding, total_of_loop(folding, folding->live[i].loop), stretch);
  for (size_t role = 0; role < RETIRED_COUNT; role++)
    if (folding->loops[LOOP_SLOTS + role].identity.loop)
      put_loop(folding, &folding->loops[LOOP_SLOTS + role], stretch);
  for (uint32_t kind = 0; kind < JOB_KIND_MAX; kind++) {
    const struct job_times_event *times = job_times_of(&folding->times, kind);
    if (folding->kinds[kind].end)
      put(folding, EVENT_job_summary, &folding->kinds[kind]);
    if (times)
      put(folding, EVENT_job_times, times);
  }
  if (folding->pool.end)
    put(folding, EVENT_pool_summary, &folding->pool);
}

uint64_t totals_put_heartbeat(struct folding *folding) {
  folding->heartbeat.detail_since = folding->heartbeat.time;
  put(folding, EVENT_heartbeat, &folding->heartbeat);
  return folding->heartbeat.time;
}

void totals_start_over(struct folding *folding) {
  for (size_t i = 0; i < LOOP_SLOTS + RETIRED_COUNT; i++)
    if ((i < folding->live_count || i >= LOOP_SLOTS) && folding->loops[i].identity.loop)
      memset(&folding->loops[i], 0, sizeof *folding->loops);
  for (size_t i = folding->live_count; i-- > 0;)
    if (folding->live[i].end && folding->live[i].role != ROLE_MAIN)
      folding->live[i] = folding->live[--folding->live_count];
  folding->told_count = folding->live_count;
  job_times_clear(&folding->times);
  memset(folding->kinds, 0, sizeof folding->kinds);
  folding->pool = (struct pool_summary_event){0};
}

uint64_t ctf_fold_totals(const struct fold_input *input, struct fold_output *output) {
  struct folding *folding = totals_new(output);
  if (!folding)
    return 0;
  struct event event;
  for (struct fold_cursor at = fold_start(input, 0); fold_next(&at, EVENT_BIT(loop), &event);)
    totals_note_loop(folding, &event.as.loop);
  uint32_t wanted = ~(EVENT_BIT(sample) | EVENT_BIT(usage) | EVENT_BIT(frame) | EVENT_BIT(stack));
  for (struct fold_cursor at = fold_start(input, 0); fold_next(&at, wanted, &event);) {
    output->timestamp = at.records.header.timestamp;
    totals_add(folding, &event);
  }
  totals_put(folding, NULL);
  uint64_t until = totals_put_heartbeat(folding);
  totals_free(folding);
  return until;
}

// What each part of a trace becomes in Trace Event JSON.
#include <inttypes.h>

#include "summary/wording.h"
#include "views/export/formats.h"
#include "views/export/trace_events.h"
#include "views/json.h"

struct export {
  struct event_writer writer;
  uint64_t job_count;    // numbers the flows, whose ids all processes share
  GHashTable *poll_ends; // loop to the uint64_t end of its last poll
};

static void put_slice(struct export *export, const struct track *track, const char *category,
                      const char *name, uint64_t start, uint64_t length, json_t *args) {
  event_begin(&export->writer, track, 'X', category, name, start);
  event_time(&export->writer, "dur", (int64_t)length);
  event_end(&export->writer, args);
}

static const struct track *loop_track(struct export *export, const struct loop *loop,
                                      enum track_kind kind) {
  return event_track(&export->writer, loop->process, kind, loop->id);
}

// Viewers add a slice's start and length as doubles, and drop it if rounding takes it past its
// parent's end or the next one's start. So slices that touch are a nanosecond or two short.
static uint64_t shy_of(uint64_t length, uint64_t nanoseconds) {
  return length - MIN(length, nanoseconds);
}

// A trace has each phase's length in a span. They are laid out in the order that follows a poll.
static void put_span(struct export *export, const struct loop *loop, uint64_t start,
                     const uint64_t *phases) {
  static const enum phase order[PHASE_COUNT] = {PHASE_POLL,    PHASE_CHECK,  PHASE_CLOSE,
                                                PHASE_OUTSIDE, PHASE_TIMERS, PHASE_PENDING,
                                                PHASE_IDLE,    PHASE_PREPARE};
  if (loop->role == ROLE_INTERNAL)
    return;
  const struct track *track = loop_track(export, loop, TRACK_TURNS);
  put_slice(export, track, "turn", "turn", start, shy_of(span_length(phases), 1), NULL);
  if (process_lacks(loop->process, FIGURE_PHASES))
    return;
  for (const enum phase *phase = order; phase < order + PHASE_COUNT; start += phases[*phase++])
    if (shy_of(phases[*phase], 2))
      put_slice(export, track, "phase", phase_names[*phase], start, shy_of(phases[*phase], 2),
                NULL);
}

// A wait starts where its probe ended, but the shim dates each by its own reading of the clock.
static uint64_t start_after_last_poll(struct export *export, const struct loop *loop,
                                      const struct poll_event *poll) {
  uint64_t *end = table_entry(export->poll_ends, loop, sizeof *end);
  uint64_t start = MAX(poll->start, *end + 1);
  *end = start + poll->duration;
  return start;
}

static void put_poll(struct export *export, const struct loop *loop,
                     const struct poll_event *poll) {
  struct event_writer *writer = &export->writer;
  if (loop->role == ROLE_INTERNAL)
    return;
  event_begin(writer, loop_track(export, loop, TRACK_POLLS), 'X', "poll",
              poll->timeout_ms ? "wait" : "probe", start_after_last_poll(export, loop, poll));
  event_time(writer, "dur", (int64_t)poll->duration);
  fprintf(writer->file, ",\"args\":{\"turn\":%" PRIu64 ",\"timeout_ms\":%d,\"events\":%d}",
          poll->turn, poll->timeout_ms, poll->events);
  event_end(writer, NULL);
}

static json_t *stall_args(const struct stall *stall) {
  const struct process *process = stall->loop->process;
  return json_pack("{s:o, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*, s:b, s:b, s:s*, s:s*}", "time",
                   json_clock(process_clock(process, stall->start)), "phase",
                   stall_phase_name(stall, NULL), "cause", cause_name(stall->cause, NULL),
                   "culprit",
                   stall->blame.culprit ? say_frame(process, stall->blame.culprit) : NULL, "stack",
                   say_blame(process, &stall->blame), "system_call", stall->call, "subject",
                   stall->subject, "finished", stall->finished, "counted", stall->counts, "request",
                   say_requests(stall->requests, OF_REQUESTS), "trigger", stall_trigger(stall));
}

static const char *stall_name(const struct stall *stall) {
  if (stall->phase == STALL_PHASE_STARTUP)
    return "start-up";
  if (stall->phase == STALL_PHASE_SHUTDOWN)
    return "shutdown";
  if (stall->blame.culprit)
    return text_intern(say("stall: %s", say_frame(stall->loop->process, stall->blame.culprit)));
  return stall->cause == CAUSE_UNKNOWN ? "stall"
                                       : text_intern(say("stall: %s", cause_names[stall->cause]));
}

static void put_stall(struct export *export, const struct loop *loop, const struct stall *span) {
  if (loop_serves_program(loop) && span_is_stall(span))
    put_slice(export, loop_track(export, loop, TRACK_STALLS), "stall", stall_name(span),
              span->start, (uint64_t)span->duration, stall_args(span));
}

static void put_counter(struct export *export, const struct track *track, const char *name,
                        uint64_t instant, const char *unit, double value) {
  event_begin(&export->writer, track, 'C', "counter", name, instant);
  event_end(&export->writer, json_pack("{s:f}", unit, value));
}

// The short turns that a default trace does not list still show in this.
static void put_period(struct export *export, const struct loop *loop,
                       const struct moment *period) {
  if (!loop_serves_program(loop) || process_lacks(loop->process, FIGURE_TURNS) ||
      period->end == period->begin || (period->is_loading && loop->stage > STAGE_LOADING))
    return;
  const struct track *track = loop_track(export, loop, TRACK_TURNS);
  const char *name = text_intern(say_loop(loop));
  double rate = period->turns * SECOND / time_between(period->begin, period->end);
  put_counter(export, track, name, period->begin, "turns per second", rate);
  // A loop that is blocked or asleep writes no next summary.
  put_counter(export, track, name, period->end - 1, "turns per second", 0);
}

// The deepest in each period, and after it the depth that was left, until the next period says
// more.
static void put_queue(struct export *export, const struct process *process,
                      const struct pool_summary_event *summary) {
  if (summary->end < window_start(process))
    return;
  const struct track *track = event_track(&export->writer, process, TRACK_QUEUE, 0);
  put_counter(export, track, "pool", summary->begin, "depth",
              MAX(summary->max_depth, summary->depth));
  put_counter(export, track, "pool", summary->end - 1, "depth", summary->depth);
}

// Flow steps and the ends of a wait in the queue, which `id` ties together.
static void put_step(struct export *export, const struct track *track, char type,
                     const char *category, const char *name, uint64_t instant) {
  event_begin(&export->writer, track, type, category, name, instant);
  fprintf(export->writer.file, ",\"id\":%" PRIu64 "%s", export->job_count,
          type == 'f' ? ",\"bp\":\"e\"" : "");
  event_end(&export->writer, NULL);
}

static json_t *job_args(const struct job_event *job) {
  static const char *const states[] = {"queued", "running", "finished", "delivered", "cancelled"};
  g_autofree char *subject = *job->subject ? g_utf8_make_valid(job->subject, -1) : NULL;
  return json_pack("{s:I, s:s, s:o, s:s*}", "job", (json_int_t)job->job, "state",
                   states[MIN(job->state, JOB_CANCELLED)], "wait_ms",
                   json_milliseconds((double)job->wait), "subject", subject);
}

// A flow can only join slices, and in DevTools only those of its own category. So the instants at
// its ends are slices of one nanosecond.
static void put_flow_end(struct export *export, const struct track *track, char type,
                         const char *kind, uint64_t instant) {
  const char *name = text_intern(say("%s %s", type == 's' ? "submit" : "callback", kind));
  put_slice(export, track, "job", name, instant, 1, NULL);
  put_step(export, track, type, "job", "job", instant);
}

static void put_job(struct export *export, const struct process *process,
                    const struct job_event *job, const char *kind) {
  struct event_writer *writer = &export->writer;
  uint64_t started = job->queued + job->wait;
  bool has_callback = job->state >= JOB_DELIVERED;
  export->job_count++;
  const struct track *queue = event_track(writer, process, TRACK_QUEUE, 0);
  const char *waiting = text_intern(say("queued %s", kind));
  put_step(export, queue, 'b', "queue", waiting, job->queued);
  put_step(export, queue, 'e', "queue", waiting, started);
  const struct track *calls =
      has_callback ? event_track(writer, process, TRACK_CALLS, job->loop) : NULL;
  if (calls)
    put_flow_end(export, calls, 's', kind, job->queued);
  if (job->state != JOB_QUEUED && job->state != JOB_CANCELLED) {
    const struct track *worker = event_track(writer, process, TRACK_WORKER, job->worker);
    put_slice(export, worker, "job", kind, started, job->run, job_args(job));
    if (calls)
      put_step(export, worker, 't', "job", "job", started);
  }
  if (calls)
    put_flow_end(export, calls, 'f', kind, started + job->run + job->delivery);
}

static void put_moment(struct export *export, const struct process *process,
                       const struct moment *moment) {
  if (moment->kind == MOMENT_PERIOD)
    put_period(export, moment->loop, moment);
  else if (moment->kind == MOMENT_JUDGED)
    put_stall(export, moment->loop, moment->stall);
  else if (moment->kind == MOMENT_POLL)
    put_poll(export, moment->loop, &moment->poll);
  else if (moment->kind == MOMENT_QUEUE)
    put_queue(export, process, &moment->queue);
  else if (moment->kind == MOMENT_JOB)
    put_job(export, process, &moment->job, process_kind_name(process, moment->job.kind));
  else
    put_span(export, moment->loop, moment->begin, moment->phases);
}

static void put_timeline(const struct slice *slice, void *export) {
  FOR_EACH_VALUE (const struct moment, moment, slice->timeline) {
    put_moment(export, slice->process, moment);
  }
  say_forget();
}

struct slice_sink perfetto_begin(FILE *file) {
  struct export *export = g_new0(struct export, 1);
  export->poll_ends = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  event_writer_open(&export->writer, file);
  return (struct slice_sink){put_timeline, export, .moments = ~0U, .needs_origin = true};
}

static void put_open_jobs(struct export *export, const struct pool *pool) {
  FOR_EACH_VALUE (const struct job, job, pool->slow_jobs) {
    struct job_event event = {.job = job->id,
                              .worker = job->worker,
                              .state = job->state,
                              .queued = job->queued,
                              .wait = (uint64_t)job->wait,
                              .run = (uint64_t)job->run,
                              .subject = job->subject ? job->subject : ""};
    if (job->state < JOB_DELIVERED)
      put_job(export, pool->process, &event, pool_kind_of(pool, job)->name);
  }
}

void perfetto_end(struct slice_sink sink, const struct summary *summary) {
  struct export *export = sink.context;
  for (guint i = 0; summary && i < summary->processes->len; i++)
    put_open_jobs(export, &((const struct process_summary *)summary->processes->pdata[i])->pool);
  event_writer_close(&export->writer, summary);
  g_hash_table_unref(export->poll_ends);
  g_free(export);
}

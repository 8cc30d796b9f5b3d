#include "analyze/timeline.h"

static bool wants(const struct process *process, enum moment_kind kind) {
  return process->tracker->analyzer->tracker->sink.moments >> kind & 1;
}

// NULL if it is left out.
static struct moment *add(const struct process *process, enum moment_kind kind,
                          const struct loop *loop, uint64_t begin, uint64_t length) {
  GArray *timeline = process->tracker->slice->timeline;
  if (!wants(process, kind) || length >= (uint64_t)LONGEST_DURATION || begin > process->to ||
      (kind != MOMENT_QUEUE &&
       (begin + length < window_start(process) || !(loop || kind == MOMENT_JOB))))
    return NULL;
  struct moment moment = {.kind = kind, .loop = loop, .begin = begin, .end = begin + length};
  return &g_array_index(g_array_append_val(timeline, moment), struct moment, timeline->len - 1);
}

// Where pending callbacks cannot be told from the poll's, they count as the poll's.
static void set_phases(struct moment *moment, const uint64_t phases[PHASE_COUNT]) {
  memcpy(moment->phases, phases, sizeof moment->phases);
  if (process_lacks(moment->loop->process, FIGURE_PENDING)) {
    moment->phases[PHASE_POLL] += phases[PHASE_PENDING];
    moment->phases[PHASE_PENDING] = 0;
  }
}

void timeline_add_span(const struct loop *loop, enum moment_kind kind, uint64_t start,
                       const uint64_t phases[PHASE_COUNT]) {
  struct moment *moment = loop ? add(loop->process, kind, loop, start, span_length(phases)) : NULL;
  if (moment)
    set_phases(moment, phases);
}

void timeline_add_judged(struct stall *span) {
  struct moment *moment =
      add(span->loop->process, MOMENT_JUDGED, span->loop, span->start, (uint64_t)span->duration);
  if (moment)
    moment->stall = stall_ref(span);
}

static void add_period(const struct process *process, const struct loop_summary_event *summary) {
  struct moment *moment = add(process, MOMENT_PERIOD, process_loop(process, summary->loop),
                              summary->begin, summary->end - summary->begin);
  if (!moment)
    return;
  set_phases(moment, summary->phases);
  moment->is_loading = summary->loading;
  moment->probed = (float)summary->probed;
  moment->waited = (float)summary->waited;
  moment->longest = (float)bucket_reader_start(summary->spans).max;
  moment->turns = (float)summary->turns;
}

void timeline_take(struct process *process, const struct event *event) {
  const struct short_span_event *short_span = &event->as.short_span;
  const struct poll_event *poll = &event->as.poll;
  const struct pool_summary_event *queue = &event->as.pool_summary;
  const struct job_event *job = &event->as.job;
  struct moment *moment;
  if (event->id == EVENT_loop_summary) {
    add_period(process, &event->as.loop_summary);
  } else if (event->id == EVENT_short_span) {
    timeline_add_span(process_loop(process, short_span->loop), MOMENT_SHORT_SPAN, short_span->start,
                      short_span->phases);
  } else if (event->id == EVENT_poll) {
    if ((moment = add(process, MOMENT_POLL, process_loop(process, poll->loop), poll->start,
                      poll->duration)))
      moment->poll = *poll;
  } else if (event->id == EVENT_pool_summary) {
    if ((moment = add(process, MOMENT_QUEUE, NULL, queue->begin, queue->end - queue->begin)))
      moment->queue = *queue;
  } else if ((event->id == EVENT_job || event->id == EVENT_short_job) &&
             (moment = add(process, MOMENT_JOB, NULL, job->queued, job->wait + job->run))) {
    moment->job = *job;
    moment->job.subject = g_strdup(job->subject);
  }
}

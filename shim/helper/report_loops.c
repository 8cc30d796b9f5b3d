#include "core/options.h"
#include "helper/report.h"
#include "helper/trace.h"
#include "measure/loop.h"
#include "stacks/sampler.h"

// A loop that moves to another thread gets a new record there, and leaves this one mid-span.
static void abandon_other_records(const struct loop *moved) {
  FOR_EACH_THREAD (thread) {
    FOR_EACH_LOOP (loop, thread) {
      if (thread != moved->thread && loop->uv == moved->uv && loop->phase == PHASE_OUTSIDE)
        loop->is_abandoned = true;
    }
  }
}

void report_loop_identities(struct thread *thread, bool again) {
  FOR_EACH_LOOP (loop, thread) {
    struct loop_event *known = &loop->announced;
    struct loop_event now = {.loop = loop->id,
                             .tid = thread->tid,
                             .role = loop->role,
                             .is_job_worker = loop_is_job_worker(loop),
                             .is_listening = loop->is_listening,
                             .runs_tests = thread->runs_tests};
    now.stage = loop->stage; // read before the times that go with it
    now.start = loop->start;
    now.ready = loop->ready;
    now.end = loop->end;
    if (again) {
      emit(NULL, EVENT_loop, &now);
    } else if (!known->loop || now.stage != known->stage || now.ready != known->ready ||
               now.end != known->end || now.is_job_worker != known->is_job_worker ||
               now.is_listening != known->is_listening || now.runs_tests != known->runs_tests) {
      if (!known->loop && loop->uv)
        abandon_other_records(loop);
      *known = now;
      emit(trace_ring(), EVENT_loop, &now);
    }
  }
}

#define TAKE(counter) counter_take(PEEK(tally->counter), &tally->reported.counter)

// False if the loop only went on waiting, or did nothing.
static bool take_counts(struct tally *tally, struct loop_summary_event *summary) {
  summary->turns = TAKE(turns);
  summary->timeout_finite = TAKE(finite);
  summary->timeout_infinite = TAKE(infinite);
  summary->woken_by_event = TAKE(by_event);
  summary->woken_by_signal = TAKE(by_signal);
  summary->probed = clock_to_ns(TAKE(probed));
  uint64_t busy = 0;
  for (int i = 0; i < PHASE_COUNT; i++)
    busy += summary->phases[i] = clock_to_ns(TAKE(phases[i]));
  return summary->turns || summary->timeout_finite || summary->timeout_infinite ||
         summary->woken_by_event || summary->woken_by_signal || summary->probed || busy;
}

// A long wait gets one summary when it ends, so that what follows is dated to its own period.
static void report_quiet_stretch(const struct loop *loop, struct tally *tally,
                                 struct loop_summary_event *summary) {
  uint64_t since = tally->reported.until;
  if (!tally->reported.was_waiting || since >= summary->begin)
    return;
  uint64_t waited = summary->begin - since;
  waited = waited < summary->waited ? waited : summary->waited;
  summary->waited -= waited;
  EMIT(trace_ring(), loop_summary, .loop = loop->id, .begin = since, .end = summary->begin,
       .loading = summary->loading, .waiting = true, .waited = waited);
}

static void report_tally(struct loop *loop, struct tally *tally, const struct period *period) {
  uint64_t begin = tally->reported.until > period->begin ? tally->reported.until : period->begin;
  struct loop_summary_event summary = {
      .loop = loop->id, .begin = begin, .end = period->end, .loading = tally == &loop->loading};
  uint64_t waited = tally->waited;
  uint64_t wait_start = tally == loop->tally ? loop->wait_start : 0;
  summary.waiting = wait_start != 0;
  bool has_news = take_counts(tally, &summary) || summary.waiting != tally->reported.was_waiting ||
                  (summary.waiting ? period->is_repeat : waited > tally->reported.waited);
  if (!has_news)
    return;
  waited += wait_start ? clock_between(wait_start, period->end_ticks) : 0;
  summary.waited = clock_to_ns(counter_take(waited, &tally->reported.waited));
  report_quiet_stretch(loop, tally, &summary);

  static struct bucket_writer writers[3];
  summary.spans = histogram_take(&tally->spans, &writers[0]);
  summary.timeouts = histogram_take(&tally->timeouts, &writers[1]);
  summary.timer_lateness = histogram_take(&tally->timer_lateness, &writers[2]);
  emit(trace_ring(), EVENT_loop_summary, &summary);
  tally->reported.until = period->end;
  tally->reported.was_waiting = summary.waiting;
}

bool report_open_span(const struct loop *loop, const struct period *period,
                      struct span_event *span) {
  uint64_t start = loop->span_start;
  if (!start || loop->is_abandoned ||
      clock_to_ns(clock_between(start, period->end_ticks)) < options.long_span)
    return false;
  *span = (struct span_event){.loop = loop->id,
                              .serial = start,
                              .start = clock_instant(start),
                              .loading = loop->stage != STAGE_READY,
                              .state = loop_span_state(loop, start)};
  uint64_t attributed = 0;
  for (int i = 0; i < PHASE_COUNT; i++)
    attributed += span->phases[i] = clock_to_ns(loop->span_phases[i]);
  span->phases[loop_attributed_phase(loop)] += clock_between(span->start + attributed, period->end);
  span->gc = sampler_gc_ns_since(loop->thread->sampler, span->start);
  return loop->span_start == start;
}

void report_heap(struct thread *thread) {
  struct heap_event heap = {.tid = thread->tid};
  if (!sampler_take_heap(thread->sampler, &heap.time, &heap.used, &heap.limit))
    return;
  heap.gc_clock = sampler_gc_ns(thread->sampler);
  emit(trace_ring(), EVENT_heap, &heap);
}

void report_loops(struct thread *thread, const struct period *period) {
  FOR_EACH_LOOP (loop, thread) {
    report_tally(loop, &loop->loading, period);
    report_tally(loop, &loop->running, period);
    struct span_event span;
    if (!period->is_partial && report_open_span(loop, period, &span))
      emit(trace_ring(), EVENT_span, &span);
  }
}

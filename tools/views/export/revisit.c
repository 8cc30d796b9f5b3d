#include "views/export/revisit.h"

#include "summary/measures.h"
#include "analyze/pool.h"
#include "base/cli.h"
#include "read/trace_source.h"

#define LONGEST_TIME ((uint64_t)1e17) // more is a damaged number

struct visit {
  const struct model *model;
  const struct visitor *visitor;
  GHashTable *open_jobs; // process to the set of its jobs that the model saw no end of
};

uint64_t process_window_start(const struct process *process) {
  return MAX(process->start, process->tracker->from);
}

uint64_t process_window_end(const struct process *process) {
  return MAX(process_window_start(process), MIN(process->end, process->tracker->to));
}

// A trace that is still being written has grown since the first pass.
static bool is_in_view(const struct process *process, uint64_t start, uint64_t length) {
  return length < LONGEST_TIME && start <= process_window_end(process) &&
         start + length >= process_window_start(process);
}

static const struct process *known_process(const struct visit *visit, const struct process *again) {
  return g_hash_table_lookup(visit->model->tracker->processes, &again->identity);
}

// Where pending callbacks cannot be told from the poll's, the report counts them as the poll's.
static void settle_phases(const struct process *process, uint64_t *phases) {
  if (phases[PHASE_PENDING] && process_lacks(process, "pending")) {
    phases[PHASE_POLL] += phases[PHASE_PENDING];
    phases[PHASE_PENDING] = 0;
  }
}

static void visit_span(const struct visit *visit, const struct loop *loop, uint64_t start,
                       const uint64_t *phases) {
  if (!loop || !visit->visitor->on_span || !is_in_view(loop->process, start, span_length(phases)))
    return;
  uint64_t settled[PHASE_COUNT];
  memcpy(settled, phases, sizeof settled);
  settle_phases(loop->process, settled);
  visit->visitor->on_span(loop, start, settled, visit->visitor->context);
}

static void visit_summary(const struct visit *visit, const struct process *process,
                          struct loop_summary_event summary) {
  const struct loop *loop = process_loop(process, summary.loop);
  if (!loop || (summary.loading && loop->stage > STAGE_LOADING) ||
      !is_in_view(process, summary.begin, summary.end - summary.begin))
    return;
  settle_phases(process, summary.phases);
  visit->visitor->on_summary(loop, &summary, visit->visitor->context);
}

static void visit_poll(const struct visit *visit, const struct process *process,
                       const struct poll_event *poll) {
  const struct loop *loop = process_loop(process, poll->loop);
  if (loop && is_in_view(process, poll->start, poll->duration))
    visit->visitor->on_poll(loop, poll, visit->visitor->context);
}

static void visit_job(const struct visit *visit, const struct process *process,
                      const struct job_event *job, const char *kind) {
  if (is_in_view(process, job->queued, job->wait + job->run))
    visit->visitor->on_job(process, job, kind, visit->visitor->context);
}

static void visit_ended_job(const struct visit *visit, const struct process *process,
                            const struct job_event *job) {
  if (!g_hash_table_contains(g_hash_table_lookup(visit->open_jobs, process),
                             GSIZE_TO_POINTER(job->job)))
    visit_job(visit, process, job, pool_kind_name(&process->pool, job->kind));
}

static void on_event(struct process *again, const struct event *event, void *context) {
  const struct visit *visit = context;
  const struct process *process = known_process(visit, again);
  const struct span_event *span = &event->as.span;
  const struct short_span_event *short_span = &event->as.short_span;
  const struct pool_summary_event *pool = &event->as.pool_summary;
  if (!process)
    return;
  if (event->id == EVENT_loop_summary)
    visit_summary(visit, process, event->as.loop_summary);
  else if (event->id == EVENT_span && span->finished)
    visit_span(visit, process_loop(process, span->loop), span->start, span->phases);
  else if (event->id == EVENT_short_span)
    visit_span(visit, process_loop(process, short_span->loop), short_span->start,
               short_span->phases);
  else if (event->id == EVENT_poll)
    visit_poll(visit, process, &event->as.poll);
  else if (event->id == EVENT_job || event->id == EVENT_short_job)
    visit_ended_job(visit, process, &event->as.job);
  else if (event->id == EVENT_pool_summary && pool->begin <= process_window_end(process))
    visit->visitor->on_pool_summary(process, pool, visit->visitor->context);
}

static void on_judged(struct stall *span, void *context) {
  const struct visit *visit = context;
  const struct process *process = known_process(visit, span->loop->process);
  const struct loop *loop = process ? process_loop(process, span->loop->id) : NULL;
  if (!loop || !is_in_view(process, span->start, (uint64_t)span->duration))
    return;
  const struct span_event *open = &span->loop->tracker->open_span;
  if (open->serial && open->start == span->start)
    visit_span(visit, loop, open->start, open->phases);
  if (visit->visitor->on_judged)
    visit->visitor->on_judged(loop, span, visit->visitor->context);
}

static void visit_open_jobs(const struct visit *visit, const struct process *process) {
  GHashTable *ids = g_hash_table_new(NULL, NULL);
  g_hash_table_insert(visit->open_jobs, (void *)process, ids);
  FOR_EACH_VALUE (const struct job, job, process->pool.slow_jobs) {
    if (job->state >= JOB_DELIVERED || !visit->visitor->on_job)
      continue;
    g_hash_table_add(ids, GSIZE_TO_POINTER(job->id));
    struct job_event event = {.job = job->id,
                              .worker = job->worker,
                              .state = job->state,
                              .queued = job->queued,
                              .wait = (uint64_t)job->wait,
                              .run = (uint64_t)job->run,
                              .subject = job->subject ? job->subject : ""};
    visit_job(visit, process, &event, pool_kind_of(&process->pool, job)->name);
  }
}

static uint32_t events_wanted(const struct visitor *visitor) {
  bool all = visitor->wants_short_ones;
  return (visitor->on_summary ? EVENT_BIT(loop_summary) : 0) |
         (visitor->on_span ? EVENT_BIT(span) | (all ? EVENT_BIT(short_span) : 0) : 0) |
         (visitor->on_poll ? EVENT_BIT(poll) : 0) |
         (visitor->on_pool_summary ? EVENT_BIT(pool_summary) : 0) |
         (visitor->on_job ? EVENT_BIT(job) | (all ? EVENT_BIT(short_job) : 0) : 0);
}

bool model_revisit(const struct model *model, const struct visitor *visitor) {
  g_autoptr(GHashTable) open_jobs =
      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
  struct visit visit = {model, visitor, open_jobs};
  FOR_EACH (const struct process, process, model->processes) {
    visit_open_jobs(&visit, process);
  }
  g_autoptr(GPtrArray) paths = g_ptr_array_new();
  FOR_EACH (const struct trace_source, source, model->tracker->sources) {
    g_ptr_array_add(paths, (void *)trace_source_path(source));
  }
  struct model_options options = model->options;
  options.context = &visit;
  options.is_allowed = NULL;
  options.observed_events = events_wanted(visitor);
  options.on_event = on_event;
  options.on_span = on_judged;
  g_autoptr(GError) error = NULL;
  struct model *again = model_load((char *const *)paths->pdata, paths->len, &options, &error);
  if (!again)
    return !fail("%s", error->message);
  model_free(again);
  return true;
}

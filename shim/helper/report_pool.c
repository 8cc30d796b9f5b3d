#include "core/clock.h"
#include "helper/job_sleep.h"
#include "helper/pool_size.h"
#include "helper/report.h"
#include "helper/trace.h"
#include "measure/job_kinds.h"
#include "measure/job_sites.h"
#include "measure/pool.h"
#include "os/modules.h"
#include "os/symbol_file.h"

// A job this old is listed while it is open, in case it never ends.
#define OPEN_JOB_AGE MILLISECONDS(50)
#define CALLER_MEMORY MILLISECONDS(5000)
enum { LISTED_WAITING = 64, LISTED_AT_END = 1024 };

static struct progress {
  bool kind_is_used[JOB_KIND_MAX];
  bool kind_is_named[JOB_KIND_MAX];
  uint64_t submitted;
  uint64_t dequeued;
  uint64_t digest;
} progress;

void report_pool_start(void) {
  progress = (struct progress){0};
}

void report_pool_again(void) {
  progress.digest = progress.digest != 0;
}

static void report_job_kind(struct ring *ring, unsigned number, const struct job_kind *kind) {
  struct job_kind_event event = {.kind = number, .family = kind->family, .label = kind->label};
  const struct module *module = kind->address ? module_at(kind->address) : NULL;
  struct symbol_file file;
  bool has_file = module && symbol_file_open(&file, module->path, module->bias);
  if (module) {
    event.module = module->path;
    event.address = kind->address - module->bias;
  }
  if (has_file)
    symbol_file_names_at(&file, &(uintptr_t){event.address}, &event.symbol, 1);
  emit(ring, EVENT_job_kind, &event);
  if (has_file)
    symbol_file_close(&file);
}

void report_job_kinds(bool again) {
  for (unsigned number = 0; number < JOB_KIND_MAX; number++) {
    if (!progress.kind_is_used[number] || progress.kind_is_named[number] != again)
      continue;
    report_job_kind(again ? NULL : trace_ring(), number, job_kind_at(number));
    progress.kind_is_named[number] = true;
  }
}

#define TAKE(counter) counter_take(PEEK(tally->counter), &tally->reported.counter)

static void report_times(struct kind_tally *tally, const struct job_summary_event *summary) {
  static struct bucket_writer writers[3];
  struct job_times_event times = {.kind = summary->kind,
                                  .begin = summary->begin,
                                  .end = summary->end,
                                  .worked = summary->worked,
                                  .waits = histogram_take(&tally->waits, &writers[0]),
                                  .runs = histogram_take(&tally->runs, &writers[1]),
                                  .deliveries = histogram_take(&tally->deliveries, &writers[2])};
  if (times.waits.size || times.runs.size || times.deliveries.size)
    emit(trace_ring(), EVENT_job_times, &times);
}

void report_jobs(struct thread *thread, const struct period *period) {
  for (unsigned kind = 0; kind < JOB_KIND_MAX; kind++) {
    struct kind_tally *tally = thread->jobs.kinds[kind];
    if (!tally)
      continue;
    if (period->begin / CALLER_MEMORY != period->end / CALLER_MEMORY)
      job_sites_forget_callers(tally);
    struct job_summary_event summary = {.kind = kind,
                                        .begin = period->begin,
                                        .end = period->end,
                                        .submitted = TAKE(submitted),
                                        .cancelled = TAKE(cancelled),
                                        .worked = TAKE(worked)};
    if (!summary.submitted && !summary.cancelled && !summary.worked)
      continue;
    emit(trace_ring(), EVENT_job_summary, &summary);
    report_times(tally, &summary);
    progress.kind_is_used[kind] = true;
  }
}

static void report_open_job(const struct job *job, const struct period *period) {
  uint64_t id = job->id;
  unsigned stage = job->stage;
  if (stage == JOB_FREE)
    return;
  enum job_state state = stage == JOB_IN_QUEUE  ? JOB_QUEUED
                         : stage == JOB_AT_WORK ? JOB_RUNNING
                                                : JOB_FINISHED;
  struct job_event event = pool_describe(job, state, period->end_ticks);
  event.queued = period->end - event.wait - event.run - event.delivery;
  int64_t asleep = state == JOB_RUNNING ? job_sleep_length(job, period) : -1;
  if (asleep >= 0) // all that came before its present sleep counts as computing
    event.cpu = (int64_t)clock_between(asleep, event.run);
  char subject[TEXT_MAX + 1] = "";
  intptr_t named = job->subject;
  if (named > 0)
    subject[os_read_memory(named, subject, TEXT_MAX)] = '\0';
  else if (named < 0)
    os_descriptor_name((int)~named, subject, sizeof subject);
  event.subject = subject;
  if (job->stage == JOB_FREE || job->id != id) // its path may have been freed while it was read
    return;
  progress.kind_is_used[event.kind] = true;
  emit(trace_ring(), EVENT_open_job, &event);
}

// The oldest jobs that no worker is running, in order.
struct shortlist {
  size_t capacity;
  size_t count;
  struct {
    uint64_t id;
    const struct job *job;
  } entries[LISTED_AT_END];
};

static void consider(struct shortlist *list, const struct job *job) {
  uint64_t id = PEEK(job->id);
  if (list->count == list->capacity && id > list->entries[list->count - 1].id)
    return;
  size_t at = list->count < list->capacity ? list->count++ : list->count - 1;
  for (; at > 0 && list->entries[at - 1].id > id; at--)
    list->entries[at] = list->entries[at - 1];
  list->entries[at].id = id;
  list->entries[at].job = job;
}

static bool is_listed(const struct job *job, unsigned stage, const struct period *period) {
  return stage != JOB_FREE &&
         (period->is_last ||
          clock_to_ns(clock_between(PEEK(job->queued), period->end_ticks)) >= OPEN_JOB_AGE);
}

#define FOR_EACH_JOB(job, thread)                                                                  \
  for (struct job_chunk *chunk = job_store_in_flight(&(thread)->jobs) ? (thread)->jobs.chunks      \
                                                                      : NULL;                      \
       chunk; chunk = chunk->next)                                                                 \
    for (size_t index = 0, used = chunk->used; index < used; index++)                              \
      for (const struct job *job = job_at(chunk, index); job; job = NULL)

// Changes whenever the list of open jobs would.
static uint64_t open_jobs_digest(const struct period *period) {
  uint64_t digest = 0;
  FOR_EACH_THREAD (thread) {
    FOR_EACH_JOB (job, thread) {
      unsigned stage = job->stage;
      int64_t asleep = stage == JOB_AT_WORK ? job_sleep_length(job, period) : -1;
      unsigned activity = (asleep >= 0) + (asleep > 0);
      uint64_t term = (PEEK(job->id) * 32 + activity * 8UL + stage) * 0x9e3779b97f4a7c15U;
      digest += is_listed(job, stage, period) ? term ^ term >> 32 : 0;
    }
  }
  return digest;
}

static void report_open_jobs(const struct period *period, bool is_moving) {
  static struct shortlist list;
  const struct job *oldest_of_kind[JOB_KIND_MAX] = {0};
  list.capacity = is_moving && !period->is_last ? LISTED_WAITING : LISTED_AT_END;
  list.count = 0;
  FOR_EACH_THREAD (thread) {
    FOR_EACH_JOB (job, thread) {
      unsigned stage = job->stage;
      if (!is_listed(job, stage, period))
        continue;
      const struct job **oldest = &oldest_of_kind[PEEK(job->kind)];
      if (stage == JOB_AT_WORK)
        report_open_job(job, period);
      else
        consider(&list, job);
      if (stage == JOB_IN_QUEUE && (!*oldest || PEEK(job->id) < PEEK((*oldest)->id)))
        *oldest = job;
    }
  }
  for (size_t i = 0; i < list.count; i++)
    report_open_job(list.entries[i].job, period);
  for (size_t kind = 0; list.count == list.capacity && kind < JOB_KIND_MAX; kind++)
    if (oldest_of_kind[kind] && oldest_of_kind[kind]->id > list.entries[list.count - 1].id)
      report_open_job(oldest_of_kind[kind], period);
}

// Each summary is followed by the list of open jobs, which replaces the list before it.
void report_pool(const struct period *period) {
  uint64_t dequeued = pool.dequeued;
  uint64_t submitted = pool.submitted;
  uint64_t digest = open_jobs_digest(period);
  if (submitted == progress.submitted && dequeued == progress.dequeued && digest == progress.digest)
    return;
  uint32_t asked = pool_size_asked();
  uint32_t size = pool_size_real(asked);
  bool is_moving = dequeued - progress.dequeued > size;
  progress.submitted = submitted;
  progress.dequeued = dequeued;
  progress.digest = digest;
  EMIT(trace_ring(), pool_summary, .begin = period->begin, .end = period->end, .size = size,
       .max_depth = atomic_exchange(&pool.max_depth, 0), .depth = (uint32_t)(submitted - dequeued),
       .asked_size = asked);
  if (digest) {
    job_sites_note_trouble();
    report_open_jobs(period, is_moving);
  }
}

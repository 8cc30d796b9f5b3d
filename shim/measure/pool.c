#include "measure/pool.h"

#include <errno.h>
#include <stdlib.h>

#include "core/emit.h"
#include "core/gaps.h"
#include "core/options.h"
#include "measure/job_kinds.h"
#include "measure/job_sites.h"
#include "measure/loop.h"
#include "stacks/sampler.h"

#define SLOW_DELIVERY MILLISECONDS(50)
#define CPU_READING_INTERVAL MILLISECONDS(1)
#define FLOOD_READING_INTERVAL MILLISECONDS(8)
enum { FLOOD_JOBS = 8 }; // of one worker, within the shorter interval

struct pool pool;

static THREAD_LOCAL bool is_in_queue_work;

static THREAD_LOCAL struct {
  uint16_t number;
  uint64_t read_at; // ticks
  uint64_t cpu;     // ns, as read then, plus the short jobs since
  uint64_t sleeps;
  unsigned early_jobs; // within the shorter interval after the reading
} worker;

void pool_forget(void) {
  memset(&pool, 0, sizeof pool);
}

uint32_t pool_size_from(const char *text) {
  enum { DEFAULT_SIZE = 4 };
  unsigned size = text ? (unsigned)strtol(text, NULL, 10) : DEFAULT_SIZE;
  return size == 0 ? 1 : size > POOL_SIZE_MAX ? POOL_SIZE_MAX : size;
}

// libuv reads the variable just before its first job, which an injected shim may have missed.
static inline void note_size(const uv_loop_t *uv) {
  if (LIKELY(PEEK(pool.size)))
    return;
  if (options.is_injected)
    POKE(pool.libuv_code, (uintptr_t)uv->wq_async.async_cb);
  else
    pool.size = pool_size_from(getenv(POOL_SIZE_VARIABLE));
}

static uint64_t count_submission(void) {
  uint64_t id = atomic_fetch_add_explicit(&pool.submitted, 1, memory_order_relaxed) + 1;
  uint32_t depth = (uint32_t)clock_between(PEEK(pool.dequeued), id);
  for (uint32_t max = PEEK(pool.max_depth);
       depth > max && !atomic_compare_exchange_weak(&pool.max_depth, &max, depth);) {
  }
  return id;
}

static intptr_t subject_of(const uv_req_t *request, uv_req_type type) {
  const uint64_t takes_descriptor = 1 << UV_FS_READ | 1 << UV_FS_WRITE | 1 << UV_FS_FSTAT |
                                    1 << UV_FS_FTRUNCATE | 1 << UV_FS_FUTIME | 1 << UV_FS_FCHMOD |
                                    1 << UV_FS_FSYNC | 1 << UV_FS_FDATASYNC | 1 << UV_FS_FCHOWN |
                                    1 << UV_FS_SENDFILE;
  const uv_fs_t *fs = (const uv_fs_t *)request;
  if (type == UV_FS && takes_descriptor >> (fs->fs_type & 63) & 1)
    return fs->file >= 0 ? ~(intptr_t)fs->file : 0;
  if (type == UV_FS)
    return (intptr_t)fs->path;
  return type == UV_GETADDRINFO ? (intptr_t)((const uv_getaddrinfo_t *)request)->hostname : 0;
}

// False if the job must go unrecorded. A work request's own type is not set yet.
static bool submit(struct thread *thread, uv_req_t *request, uv_req_type type, unsigned kind,
                   void *work, void *done) {
  struct kind_tally *tally = job_tally(&thread->jobs, kind);
  struct job *job = tally ? job_take(&thread->jobs) : NULL;
  if (!job) {
    gap_report(GAP_POOL, "there was no memory to record a job; raise the memory limit");
    return false;
  }
  UV_REQUEST_WORK(request) = work;
  UV_REQUEST_DONE(request) = done;
  POKE(job->subject, subject_of(request, type));
  POKE(job->kind, kind);
  POKE(job->loop, current_loop ? current_loop->id : 0);
  uint64_t id = count_submission();
  // Node's own work and an addon's are what usually hold workers, from before the pool is full.
  bool may_crowd = type == UV_WORK || job_store_in_flight(&thread->jobs) >= PEEK(pool.size) ||
                   id > PEEK(pool.dequeued) + 1;
  bool is_new = job_sites_meet_caller(tally, __builtin_frame_address(0));
  if (UNLIKELY(may_crowd || is_new))
    job_sites_consider(thread, tally, id, is_new);
  POKE(job->id, id);
  POKE(job->queued, clock_ticks());
  if (!current_loop)
    loop_note_job_outside(PEEK(job->queued));
  atomic_store_explicit(&job->stage, JOB_IN_QUEUE, memory_order_release);
  BUMP(tally->submitted, 1);
  UV_REQUEST_JOB(request) = job;
  return true;
}

// Its usage costs system calls, so a worker reads it at most once a millisecond, and less often in
// a flood of quick jobs.
static inline void start(struct job *job) {
  if (UNLIKELY(!worker.number)) {
    worker.number = ++pool.worker_count;
    pool.worker_tids[worker.number <= POOL_SIZE_MAX ? worker.number : 0] = os_thread_id();
  }
  uint64_t now = clock_ticks();
  uint64_t age = clock_to_ns(now - worker.read_at);
  worker.early_jobs += age <= CPU_READING_INTERVAL;
  if (UNLIKELY(age >
               (worker.early_jobs < FLOOD_JOBS ? CPU_READING_INTERVAL : FLOOD_READING_INTERVAL))) {
    worker.read_at = now;
    worker.early_jobs = 0;
    worker.cpu = os_thread_cpu_ns();
    worker.sleeps = os_thread_sleeps();
  }
  atomic_fetch_add_explicit(&pool.dequeued, 1, memory_order_relaxed);
  POKE(job->started, now);
  POKE(job->worker, worker.number);
  POKE(job->cpu, (float)(int64_t)worker.cpu);
  atomic_store_explicit(&job->stage, JOB_AT_WORK, memory_order_release);
}

static inline void finish(struct job *job) {
  uint64_t ticks = clock_between(PEEK(job->started), clock_ticks());
  uint64_t run = clock_to_ns(ticks);
  int64_t cpu = -1;
  bool never_slept = false;
  if (UNLIKELY(run >= CPU_READING_INTERVAL)) {
    uint64_t used = clock_between(worker.cpu, os_thread_cpu_ns());
    cpu = (int64_t)(used < run ? used : run);
    never_slept = os_thread_sleeps() == worker.sleeps;
  }
  worker.cpu += run;
  POKE(job->cpu, (float)cpu);
  POKE(job->run, (float)(int64_t)ticks);
  atomic_store_explicit(&job->stage, never_slept ? JOB_DONE_AWAKE : JOB_DONE, memory_order_release);
}

struct job_event pool_describe(const struct job *job, enum job_state state, uint64_t now) {
  bool has_started = state != JOB_QUEUED && state != JOB_CANCELLED;
  bool has_finished = has_started && state != JOB_RUNNING;
  uint64_t started = has_started ? PEEK(job->started) : now;
  uint64_t finished = has_finished ? started + (int64_t)PEEK(job->run) : now;
  return (struct job_event){.job = PEEK(job->id),
                            .kind = PEEK(job->kind),
                            .loop = PEEK(job->loop),
                            .worker = has_started ? PEEK(job->worker) : 0,
                            .state = state,
                            .wait = clock_to_ns(clock_between(PEEK(job->queued), started)),
                            .run = clock_to_ns(clock_between(started, finished)),
                            .delivery = clock_to_ns(clock_between(finished, now)),
                            .cpu = has_finished ? (int64_t)PEEK(job->cpu) : -1,
                            .never_slept = has_finished && PEEK(job->stage) == JOB_DONE_AWAKE};
}

// A descriptor's name costs a system call, so it is asked for rarely, and only for a bad job.
static bool may_name_descriptor(const struct job_event *event, uint64_t now) {
  static THREAD_LOCAL uint64_t last_named;
  if (event->wait + event->run < STARVED_WAIT_NS ||
      clock_to_ns(now - last_named) < MICROSECONDS(200))
    return false;
  last_named = now;
  return true;
}

__attribute__((noinline)) static void emit_job(struct thread *thread, const struct job *job,
                                               struct job_event *event, bool is_slow,
                                               uint64_t now) {
  int saved_errno = errno;
  char name[256];
  event->queued = clock_instant(PEEK(job->queued));
  if (event->wait + event->run >= STARVED_WAIT_NS)
    job_sites_note_trouble();
  intptr_t subject = PEEK(job->subject);
  event->subject = is_slow && subject > 0 ? (const char *)subject : NULL;
  if (subject < 0 && may_name_descriptor(event, now) &&
      os_descriptor_name((int)~subject, name, sizeof name))
    event->subject = name;
  emit(&thread->detail, is_slow ? EVENT_job : EVENT_short_job, event);
  event->subject = NULL;
  errno = saved_errno;
}

static void count_delivery(struct thread *thread, const struct job *job, bool is_cancelled) {
  struct kind_tally *tally = job_tally(&thread->jobs, PEEK(job->kind));
  if (!tally)
    return;
  uint64_t now = clock_ticks();
  struct job_event event = pool_describe(job, is_cancelled ? JOB_CANCELLED : JOB_DELIVERED, now);
  if (is_cancelled) {
    BUMP(tally->cancelled, 1);
  } else {
    histogram_add(&tally->waits, event.wait);
    histogram_add(&tally->runs, event.run);
    histogram_add(&tally->deliveries, event.delivery);
    BUMP(tally->worked, event.run);
  }
  bool is_slow =
      event.wait >= SLOW_JOB_NS || event.run >= SLOW_JOB_NS || event.delivery >= SLOW_DELIVERY;
  if (UNLIKELY(is_slow || options.full_detail))
    emit_job(thread, job, &event, is_slow, now);
}

// Returns the real callback, which may free the request or submit it again.
static void *deliver(const uv_req_t *request) {
  struct job *job = UV_REQUEST_JOB(request);
  bool is_cancelled = PEEK(job->stage) == JOB_IN_QUEUE;
  if (is_cancelled)
    atomic_fetch_add_explicit(&pool.dequeued, 1, memory_order_relaxed);
  struct thread *thread = thread_self();
  if (thread)
    count_delivery(thread, job, is_cancelled);
  if (current_loop) {
    BUMP(current_loop->callbacks, 1);
    BUMP(current_loop->progress, 1);
  }
  sampler_note_pool_job(job_kind_at(PEEK(job->kind))->label);
  job_release(job, thread ? &thread->jobs : NULL);
  return UV_REQUEST_DONE(request);
}

// The program may read its callbacks back from the request, so each is put back before it runs.
static void run_queued_work(uv_work_t *request) {
  struct job *job = UV_REQUEST_JOB(request);
  request->work_cb = (uv_work_cb)UV_REQUEST_WORK(request);
  start(job);
  request->work_cb(request);
  finish(job);
}

static void deliver_queued_work(uv_work_t *request, int status) {
  request->work_cb = (uv_work_cb)UV_REQUEST_WORK(request);
  request->after_work_cb = (uv_after_work_cb)deliver((uv_req_t *)request);
  if (request->after_work_cb)
    request->after_work_cb(request, status);
  sampler_note_pool_job(NULL);
}

int pool_hook_queue_work(uv_loop_t *uv, uv_work_t *request, uv_work_cb work, uv_after_work_cb done,
                         int (*original)(uv_loop_t *, uv_work_t *, uv_work_cb, uv_after_work_cb)) {
  struct thread *thread = work ? thread_self() : NULL;
  if (work)
    note_size(uv);
  if (thread && submit(thread, (uv_req_t *)request, UV_WORK, job_kind_of_work(request, work),
                       (void *)work, (void *)done)) {
    work = run_queued_work;
    done = deliver_queued_work;
  }
  is_in_queue_work = true; // some builds call uv__work_submit from here, and some inline it
  int result = original(uv, request, work, done);
  is_in_queue_work = false;
  return result;
}

static void run_item(struct uv__work *item, const uv_req_t *request) {
  struct job *job = UV_REQUEST_JOB(request);
  start(job);
  ((pool_work_fn)UV_REQUEST_WORK(request))(item);
  finish(job);
}

// libuv's own jobs arrive as an item inside a request, at an offset that depends on its type.
#define REQUEST_OF(item, type) ((uv_req_t *)((char *)(item)-offsetof(type, work_req)))
#define DEFINE_ITEM_CALLBACKS(type)                                                                \
  static void run_##type(struct uv__work *item) {                                                  \
    run_item(item, REQUEST_OF(item, type));                                                        \
  }                                                                                                \
  static void deliver_##type(struct uv__work *item, int status) {                                  \
    ((pool_done_fn)deliver(REQUEST_OF(item, type)))(item, status);                                 \
    sampler_note_pool_job(NULL);                                                                   \
  }
DEFINE_ITEM_CALLBACKS(uv_random_t)
DEFINE_ITEM_CALLBACKS(uv_fs_t)
DEFINE_ITEM_CALLBACKS(uv_getaddrinfo_t)
_Static_assert(offsetof(uv_getaddrinfo_t, work_req) == offsetof(uv_getnameinfo_t, work_req),
               "both kinds of look-up share their callbacks");

#define ITEM_TYPE(type, tags)                                                                      \
  { offsetof(type, work_req), tags, run_##type, deliver_##type }
static const struct item_type {
  size_t offset;
  unsigned request_types;
  pool_work_fn run;
  pool_done_fn deliver;
} item_types[] = {
    [UV_WORK_KIND_CPU] = ITEM_TYPE(uv_random_t, 1U << UV_RANDOM),
    [UV_WORK_KIND_FAST_IO] = ITEM_TYPE(uv_fs_t, 1U << UV_FS),
    [UV_WORK_KIND_SLOW_IO] =
        ITEM_TYPE(uv_getaddrinfo_t, 1U << UV_GETADDRINFO | 1U << UV_GETNAMEINFO),
};

static bool is_request_of(const struct item_type *type, const uv_req_t *request) {
  return (unsigned)request->type < UV_REQ_TYPE_MAX && type->request_types >> request->type & 1;
}

void pool_hook_submit(uv_loop_t *uv, struct uv__work *item, int work_kind, pool_work_fn work,
                      pool_done_fn done,
                      void (*original)(uv_loop_t *, struct uv__work *, int, pool_work_fn,
                                       pool_done_fn)) {
  struct thread *thread = is_in_queue_work ? NULL : thread_self();
  note_size(uv);
  if (thread) {
    const struct item_type *type =
        (unsigned)work_kind <= UV_WORK_KIND_SLOW_IO ? &item_types[work_kind] : NULL;
    uv_req_t *request = type ? (uv_req_t *)((char *)item - type->offset) : NULL;
    if (!type || !is_request_of(type, request)) {
      gap_report(GAP_POOL, "this libuv submits a type of job that uvscope does not know; "
                           "update uvscope");
    } else if (submit(thread, request, request->type, job_kind_of_request(request), (void *)work,
                      (void *)done)) {
      work = type->run;
      done = type->deliver;
    }
  }
  original(uv, item, work_kind, work, done);
}

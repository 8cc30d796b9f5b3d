#include "stacks/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "node/v8_api.h"
#include "os/os.h"
#include "stacks/capture.h"
#include "stacks/gc_log.h"
#include "stacks/native_unwind.h"
#include "stacks/proc_thread.h"
#include "stacks/sample_signal.h"
#include "stacks/system_calls.h"
#include "stacks/walk.h"

// How long a span may have run before its first sample is asked for.
enum { FIRST_REQUEST_DELAY_NS = 100000000, HANDLER_WAIT_NS = 100000 };

enum { SLEEP_ATTEMPTS = 3, BLOCKED_FOR_GOOD = 10, MAX_GUESTS = 2048 };

// Who may touch the capture: the handler in CAPTURING, and the helper in IDLE and READY.
enum stage { IDLE, ARMED, CAPTURING, READY };

struct sampler_thread {
  pid_t tid;
  clockid_t cpu_clock;
  uintptr_t control_block;
  atomic_bool exited;
  struct v8_isolate isolate; // written by the thread itself
  struct walk_thread walks;  // the helper's, as are the next three
  int timer;
  unsigned times_blocked;
  uint64_t first_request;
  _Atomic enum stage stage;
  struct gc_log gc;
  struct capture capture;
};

static THREAD_LOCAL struct sampler_thread *self;
static THREAD_LOCAL void *gc_watched; // V8 keeps the callbacks from one record to the next

// The records that the helper opened, to which their threads have no pointer yet.
static struct sampler_thread *_Atomic guests[MAX_GUESTS];
static atomic_size_t guests_end;
static atomic_int handlers_running;

static const char *_Atomic gaps[SAMPLER_FEATURE_COUNT];
static bool may_signal;
static atomic_bool here_in_use;

// Async-signal-safe. The thread is in the handler or asleep, so all of this is of one instant.
static void capture_state(struct sampler_thread *thread) {
  struct capture *capture = &thread->capture;
  capture->time = os_monotonic_ns();
  capture->gc = gc_log_epoch(&thread->gc);
  capture->isolate = thread->isolate;
  capture->job = v8_isolate_job(&capture->isolate);
  capture->call = NULL;
  // The main thread's stack ends at an unmapped page, and any other's at its control block.
  uintptr_t sp = capture->registers.value[CPU_SP];
  size_t size = thread->control_block - sp;
  capture->stack_size =
      os_read_memory(sp, capture->stack, size < CAPTURE_STACK_SIZE ? size : CAPTURE_STACK_SIZE);
}

static bool advance(struct sampler_thread *thread, enum stage from, enum stage to) {
  return atomic_compare_exchange_strong(&thread->stage, &from, to);
}

static struct sampler_thread *begin_capture(void) {
  if (self && advance(self, ARMED, CAPTURING))
    return self;
  pid_t tid = os_thread_id();
  for (size_t i = 0; i < guests_end; i++) {
    struct sampler_thread *guest = guests[i];
    if (guest && guest->tid == tid && advance(guest, ARMED, CAPTURING))
      return guest;
  }
  return NULL;
}

// In the signal handler.
static void on_timer(const ucontext_t *context) {
  handlers_running++;
  struct sampler_thread *thread = begin_capture();
  if (thread) {
    cpu_registers_from_signal(&thread->capture.registers, context);
    capture_state(thread);
    thread->stage = READY;
    sample_signal_wake_helper();
  }
  handlers_running--;
}

static bool kernel_defers_timers(void) {
  struct utsname system;
  if (uname(&system) != 0)
    return false;
  char *rest;
  long major = strtol(system.release, &rest, 10);
  long minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
  return major > CPU_SAFE_TIMERS_MAJOR ||
         (major == CPU_SAFE_TIMERS_MAJOR && minor >= CPU_SAFE_TIMERS_MINOR);
}

static void note_permanent_gaps(void) {
  may_signal = kernel_defers_timers();
  if (!may_signal)
    gaps[SAMPLER_RUNNING_THREADS] =
        "Code that is running has no stacks, because on this kernel a sampling signal could "
        "interrupt a system call; use a newer Linux.";
  if (v8_api_load() && !v8_layout())
    gaps[SAMPLER_JAVASCRIPT] = "Stacks have no JavaScript frames, because the layout of this V8 is "
                               "unknown; use a standard build of Node 18, 20, 22, 24 or 26.";
  char probe;
  if (os_read_memory((uintptr_t)&may_signal, &probe, sizeof probe) != sizeof probe)
    gaps[SAMPLER_NATIVE_STACKS] = "There are no stacks, because the sandbox forbids "
                                  "process_vm_readv; allow that system call.";
}

bool sampler_load(void) {
  int saved_errno = errno;
  sample_signal_load(on_timer);
  if (v8_api_load()) {
    v8_layout_load();
    v8_isolate_load();
  }
  note_permanent_gaps();
  bool loaded = native_unwind_load();
  errno = saved_errno;
  return loaded;
}

const char *sampler_gap(enum sampler_feature feature) {
  const char *gap = gaps[feature];
  return gap || feature != SAMPLER_NATIVE_STACKS ? gap : native_unwind_gap();
}

static void identify(struct sampler_thread *thread) {
  thread->tid = os_thread_id();
  thread->control_block = (uintptr_t)pthread_self();
  pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
}

struct sampler_thread *sampler_thread_open(void) {
  struct sampler_thread *thread = os_pages_alloc(sizeof *thread);
  if (!thread)
    return NULL;
  identify(thread);
  thread->walks.gc = &thread->gc;
  self = thread;
  return thread;
}

struct sampler_thread *sampler_thread_open_for(pid_t tid, uintptr_t control_block, void *isolate) {
  size_t slot = 0;
  while (slot < MAX_GUESTS && guests[slot])
    slot++;
  struct sampler_thread *thread = slot < MAX_GUESTS ? os_pages_alloc(sizeof *thread) : NULL;
  if (!thread)
    return NULL;
  thread->tid = tid;
  thread->control_block = control_block;
  thread->cpu_clock = os_thread_cpu_clock(tid);
  thread->walks.gc = &thread->gc;
  if (isolate)
    v8_isolate_bind(&thread->isolate, isolate);
  guests[slot] = thread;
  guests_end = slot < guests_end ? guests_end : slot + 1;
  return thread;
}

void sampler_thread_claim(struct sampler_thread *thread) {
  self = thread;
}

// These find the thread through `self`, so an isolate that outlives it holds no stale pointer.
static void before_gc(void *isolate, int type, int flags) {
  (void)isolate, (void)flags;
  if (self)
    gc_log_begin(&self->gc, type & V8_FULL_COLLECTION, os_monotonic_ns());
}

static void after_gc(void *isolate, int type, int flags) {
  (void)isolate, (void)flags;
  if (self)
    gc_log_end(&self->gc, type & V8_FULL_COLLECTION, os_monotonic_ns());
}

void sampler_thread_bind_isolate(struct sampler_thread *thread) {
  if (!thread || (gc_watched && thread->isolate.address && !thread->isolate.searches_left))
    return;
  int saved_errno = errno;
  void *current = v8_current_isolate();
  if (current && !thread->isolate.address)
    v8_isolate_bind(&thread->isolate, current);
  if (current && current == thread->isolate.address) {
    if (gc_watched != current)
      v8_isolate_watch_gc(current, before_gc, after_gc);
    gc_watched = current;
    v8_isolate_find_jobs(&thread->isolate);
  }
  errno = saved_errno;
}

void sampler_isolate_disposing(void *isolate) {
  if (gc_watched == isolate)
    gc_watched = NULL;
  if (!self || self->isolate.address != isolate)
    return;
  self->isolate = (struct v8_isolate){0};
  gc_log_void_heap(&self->gc);
}

void sampler_thread_exit(struct sampler_thread *thread) {
  if (thread == self)
    self = NULL;
  if (thread)
    thread->exited = true;
}

void sampler_thread_free(struct sampler_thread *thread) {
  sampler_cancel(thread);
  for (size_t i = 0; thread && i < guests_end; i++) {
    if (guests[i] != thread)
      continue;
    guests[i] = NULL;
    while (handlers_running) // one may have read the pointer
      os_sleep(HANDLER_WAIT_NS, 0);
  }
  os_pages_free(thread, sizeof *thread);
}

void sampler_after_fork(void) {
  sample_signal_after_fork();
  native_unwind_after_fork();
  here_in_use = false;
  handlers_running = 0;
  if (!self)
    return;
  identify(self);
  self->timer = 0;
  self->first_request = 0;
  self->stage = IDLE;
}

// False if a capture has begun, and has yet to be collected.
static bool disarm(struct sampler_thread *thread) {
  sample_timer_stop(thread->timer);
  thread->timer = 0;
  return advance(thread, ARMED, IDLE) || thread->stage == IDLE;
}

static uint64_t cpu_time(const struct sampler_thread *thread) {
  struct timespec time = {0};
  clock_gettime(thread->cpu_clock, &time);
  return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

// False if the thread has run since `cpu_before`, so that the copy may be torn.
static bool capture_sleep(struct sampler_thread *thread, const struct thread_sleep *sleep,
                          uint64_t cpu_before) {
  struct capture *capture = &thread->capture;
  capture->registers = (struct registers){0};
  registers_set(&capture->registers, CPU_SP, sleep->sp);
  registers_set(&capture->registers, CPU_PC, sleep->pc);
  capture_state(thread);
  uint64_t busy_ns = capture->time - thread->first_request + FIRST_REQUEST_DELAY_NS;
  capture->call =
      system_call_describe(thread->tid, sleep, busy_ns, capture->subject, sizeof capture->subject);
  return cpu_time(thread) == cpu_before;
}

// True if there is a capture now, or is about to be.
static bool try_sleeping(struct sampler_thread *thread) {
  for (int attempt = 0; attempt < SLEEP_ATTEMPTS; attempt++) {
    struct thread_sleep sleep;
    uint64_t cpu_before = cpu_time(thread);
    enum thread_activity activity = proc_thread_activity(thread->tid, &sleep);
    if (activity == THREAD_HIDDEN)
      gaps[SAMPLER_SLEEPING_THREADS] =
          "Waits in system calls have no stacks, because /proc is closed to a process that has "
          "changed its user; start it as the user that it runs as.";
    if (activity != THREAD_ASLEEP)
      return false;
    if (!disarm(thread))
      return true;
    if (capture_sleep(thread, &sleep, cpu_before))
      return advance(thread, IDLE, READY);
  }
  return false;
}

// A blocked signal would stay pending, and later cut short a call that unblocks or awaits it. On a
// thread of Node's it is only libuv that blocks signals, briefly, as it does around a fork.
static bool can_receive(struct sampler_thread *thread, int signo) {
  bool is_blocked = !thread->isolate.async_id && proc_thread_blocks_signal(thread->tid, signo);
  thread->times_blocked = is_blocked ? thread->times_blocked + 1 : 0;
  if (thread->times_blocked == BLOCKED_FOR_GOOD)
    gaps[SAMPLER_RUNNING_THREADS] = "Some running code has no stacks, because its thread blocks "
                                    "the sampling signal; unblock SIGURG there.";
  return !is_blocked;
}

static bool arm(struct sampler_thread *thread) {
  if (!may_signal)
    return false;
  if (sample_signal_ran_out())
    gaps[SAMPLER_RUNNING_THREADS] =
        "Some running code has no stacks, because the program uses SIGURG and the middle real-time "
        "signals; leave one of them at its default.";
  int signo = sample_signal_held();
  if (!signo || !can_receive(thread, signo))
    return false;
  thread->stage = ARMED;
  thread->timer = sample_timer_start(thread->tid, thread->cpu_clock);
  return thread->timer || !disarm(thread);
}

static void capture_without_stack(struct sampler_thread *thread) {
  struct capture *capture = &thread->capture;
  capture->time = os_monotonic_ns();
  capture->gc = gc_log_epoch(&thread->gc);
  capture->job = (struct v8_job){0};
  capture->registers.known = 0;
  capture->call = NULL;
  thread->stage = READY;
}

void sampler_request(struct sampler_thread *thread) {
  if (!thread || thread->exited || thread->stage > ARMED)
    return;
  if (!thread->first_request)
    thread->first_request = os_monotonic_ns();
  // An earlier timer is replaced, not awaited: it is gone if the signal was yielded.
  if (!try_sleeping(thread) && disarm(thread) && !arm(thread))
    capture_without_stack(thread);
}

bool sampler_collect(struct sampler_thread *thread, struct sample *out) {
  static struct walker *walker;
  if (!thread || thread->stage != READY)
    return false;
  if (!walker)
    walker = os_pages_alloc(sizeof *walker);
  if (walker)
    walk_capture(walker, &thread->walks, &thread->capture, out);
  disarm(thread);
  thread->stage = IDLE;
  return walker != NULL;
}

void sampler_cancel(struct sampler_thread *thread) {
  if (!thread)
    return;
  disarm(thread);
  advance(thread, READY, IDLE);
  thread->first_request = 0;
}

bool sampler_here(struct sample *out) {
  static struct walker *walker;
  if (!self || !self->isolate.code.builtins.size || atomic_exchange(&here_in_use, true))
    return false;
  int saved_errno = errno;
  if (!walker)
    walker = os_pages_alloc(sizeof *walker);
  struct walk_thread walks = {.gc = &self->gc};
  bool found = walker && walk_own_javascript(walker, &walks, &self->isolate, out);
  here_in_use = false;
  errno = saved_errno;
  return found;
}

uint64_t sampler_gc_ns(const struct sampler_thread *thread) {
  return thread ? gc_log_total(&thread->gc) : 0;
}

uint64_t sampler_gc_ns_since(const struct sampler_thread *thread, uint64_t instant) {
  uint64_t before = thread ? gc_log_total_at(&thread->gc, instant) : 0;
  uint64_t total = sampler_gc_ns(thread);
  return total > before ? total - before : 0;
}

#include "stacks/sampler.h"

#include <errno.h>
#include <stdatomic.h>

#include "os/os.h"
#include "stacks/native_unwind.h"
#include "stacks/snapshot.h"
#include "stacks/trigger.h"
#include "stacks/v8_api.h"
#include "stacks/v8_trial.h"
#include "stacks/walk.h"

static const char UNKNOWN_LAYOUT[] =
    "Stacks have no JavaScript frames, because the layout of this V8 could not be worked out; "
    "update uvscope, or use a standard build of Node 18, 20, 22, 24 or 26.";
static const char UNTRIED_LAYOUT[] =
    "Some stacks have no JavaScript frames, because the layout of this V8 was not confirmed in "
    "time; record from the start with the whole lib folder, or update uvscope.";

THREAD_LOCAL struct sampler_thread *sampler_self;
static THREAD_LOCAL void *gc_watched; // V8 keeps the callbacks from one record to the next

const char *_Atomic sampler_gaps[GAP_COUNT];
static atomic_bool here_in_use;
static atomic_bool is_blind;
static atomic_bool sees_disposals;
static atomic_bool is_interrupting;

// Asked again before each sample, since the process may have taken on a filter.
static bool can_read_memory(void) {
  char byte;
  is_blind = os_read_memory((uintptr_t)&here_in_use, &byte, sizeof byte) != sizeof byte;
  return !is_blind;
}

void sampler_capture_state(struct sampler_thread *thread) {
  struct capture *capture = &thread->capture;
  capture->time = os_monotonic_ns();
  capture->gc = gc_log_epoch(&thread->gc);
  capture->isolate = thread->isolate;
  capture->job = v8_isolate_job(&capture->isolate);
  capture->pool_job = thread->pool_job;
  capture->call = NULL;
  // The main thread's stack ends at an unmapped page, and any other's at its control block.
  uintptr_t sp = capture->registers.value[CPU_SP];
  size_t size = thread->control_block - sp;
  capture->stack_size =
      os_read_memory(sp, capture->stack, size < CAPTURE_STACK_SIZE ? size : CAPTURE_STACK_SIZE);
}

bool sampler_load(void) {
  int saved_errno = errno;
  snapshot_load();
  can_read_memory();
  if (v8_api_load()) {
    v8_layout_load();
    v8_isolate_load();
    trigger_load();
  }
  if (v8_api_load() && !v8_layout_on_trial() && !v8_layout())
    sampler_gaps[GAP_JAVASCRIPT_STACKS] = UNKNOWN_LAYOUT;
  bool loaded = native_unwind_load();
  errno = saved_errno;
  return loaded;
}

const char *sampler_gap(enum gap_id feature) {
  const char *gap = sampler_gaps[feature];
  if (is_blind && (feature != GAP_JAVASCRIPT_STACKS || v8_api_load()))
    return "There are no stacks, and jobs may lack their names, because a sandbox or an emulator "
           "forbids process_vm_readv; allow that system call (systemd has it in @ipc), or run "
           "natively.";
  return gap || feature != GAP_NATIVE_STACKS ? gap : native_unwind_gap();
}

struct sampler_thread *sampler_thread_open(void) {
  struct sampler_thread *thread = os_pages_alloc(sizeof *thread);
  if (!thread)
    return NULL;
  snapshot_identify(thread);
  thread->walks.gc = &thread->gc;
  sampler_thread_claim(thread);
  return thread;
}

void sampler_thread_claim(struct sampler_thread *thread) {
  sampler_self = thread;
  if (thread)
    snapshot_claim(thread);
}

// These find the thread through `sampler_self`, so an isolate that outlives it holds no stale
// pointer.
static void before_gc(void *isolate, int type, int flags) {
  (void)isolate, (void)flags;
  if (sampler_self)
    gc_log_begin(&sampler_self->gc, type & V8_FULL_COLLECTION, os_monotonic_ns());
}

static void after_gc(void *isolate, int type, int flags) {
  (void)flags;
  struct sampler_thread *thread = sampler_self;
  if (!thread)
    return;
  uint64_t now = os_monotonic_ns();
  gc_log_end(&thread->gc, type & V8_FULL_COLLECTION, now);
  if (!(type & V8_FULL_COLLECTION))
    return;
  struct v8_heap_size heap = v8_isolate_heap_size(isolate);
  thread->heap_used = heap.used;
  thread->heap_limit = heap.limit;
  thread->heap_time = heap.limit ? now : 0;
}

void sampler_thread_bind_isolate(struct sampler_thread *thread) {
  if (!thread || (gc_watched && thread->isolate.address && !thread->isolate.searches_left &&
                  !thread->isolate.lacked_layout))
    return;
  int saved_errno = errno;
  void *current = v8_current_isolate();
  if (current && v8_layout_on_trial())
    v8_trial_run(current, &thread->gc);
  if (current && (!thread->isolate.address || (current == thread->isolate.address &&
                                               thread->isolate.lacked_layout && v8_layout())))
    v8_isolate_bind(&thread->isolate, current);
  if (current && current == thread->isolate.address) {
    thread->has_had_isolate = true;
    if (gc_watched != current)
      v8_isolate_watch_gc(current, before_gc, after_gc);
    gc_watched = current;
    v8_isolate_find_jobs(&thread->isolate);
    thread->wants_interrupt = thread->isolate.lacked_layout && v8_layout_on_trial();
  }
  errno = saved_errno;
}

void sampler_note_pool_job(const char *kind) {
  if (sampler_self)
    atomic_store_explicit(&sampler_self->pool_job, kind, memory_order_relaxed);
}

bool sampler_has_had_isolate(const struct sampler_thread *thread) {
  return thread && thread->has_had_isolate;
}

void sampler_expect_javascript(const struct sampler_thread *thread) {
  static atomic_uint misses;
  if (thread && !thread->has_had_isolate && !sampler_gaps[GAP_JAVASCRIPT_STACKS])
    sampler_gaps[GAP_JAVASCRIPT_STACKS] =
        "Stacks have no JavaScript frames, because V8 was not seen to start; mend any other gap.";
  // The first samples bring on the trial.
  else if (thread && thread->isolate.lacked_layout && !sampler_gaps[GAP_JAVASCRIPT_STACKS] &&
           (!sees_disposals || ++misses > 4))
    sampler_gaps[GAP_JAVASCRIPT_STACKS] = v8_layout_on_trial() ? UNTRIED_LAYOUT : UNKNOWN_LAYOUT;
}

void sampler_allow_interrupts(void) {
  sees_disposals = true;
}

static void bind_here(void *isolate, void *unused) {
  (void)isolate, (void)unused;
  sampler_thread_bind_isolate(sampler_self);
}

// A program that compiles nothing more, as after `attach`, gives the trial no other chance.
static void interrupt_for_trial(struct sampler_thread *thread) {
  if (!sees_disposals || !thread->wants_interrupt)
    return;
  is_interrupting = true;
  if (atomic_exchange(&thread->wants_interrupt, false))
    v8_request_interrupt(thread->isolate.address, bind_here);
  is_interrupting = false;
}

void sampler_isolate_disposing(void *isolate) {
  if (gc_watched == isolate)
    gc_watched = NULL;
  if (!sampler_self || sampler_self->isolate.address != isolate)
    return;
  sampler_self->wants_interrupt = false;
  while (is_interrupting) // the helper may have the address yet
    ;
  sampler_self->isolate = (struct v8_isolate){0};
  gc_log_void_heap(&sampler_self->gc);
}

void sampler_thread_exit(struct sampler_thread *thread) {
  if (thread == sampler_self)
    sampler_self = NULL;
  if (thread)
    thread->exited = true;
}

void sampler_thread_free(struct sampler_thread *thread) {
  sampler_cancel(thread);
  snapshot_forget(thread);
  os_pages_free(thread, sizeof *thread);
}

void sampler_after_fork(void) {
  snapshot_after_fork();
  native_unwind_after_fork();
  here_in_use = is_interrupting = false;
  if (!sampler_self)
    return;
  snapshot_identify(sampler_self);
  sampler_self->timer = 0;
  sampler_self->first_request = 0;
  sampler_self->stage = IDLE;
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
  interrupt_for_trial(thread);
  if (!snapshot_request(thread, can_read_memory()))
    capture_without_stack(thread);
}

bool sampler_request_later(struct sampler_thread *thread, unsigned ticks) {
  return thread && !thread->exited && can_read_memory() && snapshot_request_later(thread, ticks);
}

bool sampler_request_if_asleep(struct sampler_thread *thread) {
  if (!thread || thread->exited || thread->stage > ARMED)
    return false;
  uint64_t first_request = thread->first_request;
  thread->first_request = first_request ? first_request : os_monotonic_ns();
  bool is_asleep = snapshot_request_if_asleep(thread);
  thread->first_request = first_request;
  return is_asleep;
}

bool sampler_collect(struct sampler_thread *thread, struct sample *out) {
  static struct walker *walker;
  if (!thread || thread->stage != READY)
    return false;
  if (!walker)
    walker = os_pages_alloc(sizeof *walker);
  if (walker)
    walk_capture(walker, &thread->walks, &thread->capture, out);
  snapshot_disarm(thread);
  thread->stage = IDLE;
  return walker != NULL;
}

void sampler_cancel(struct sampler_thread *thread) {
  if (!thread)
    return;
  snapshot_disarm(thread);
  advance(thread, READY, IDLE);
  thread->first_request = 0;
}

bool sampler_here(struct sample *out) {
  static struct walker *walker;
  if (!sampler_self || !sampler_self->isolate.code.builtins.size ||
      atomic_exchange(&here_in_use, true))
    return false;
  int saved_errno = errno;
  if (!walker)
    walker = os_pages_alloc(sizeof *walker);
  struct walk_thread walks = {.gc = &sampler_self->gc};
  bool found = walker && walk_own_javascript(walker, &walks, &sampler_self->isolate, out);
  here_in_use = false;
  errno = saved_errno;
  return found;
}

bool sampler_take_heap(struct sampler_thread *thread, uint64_t *time, uint64_t *used,
                       uint64_t *limit) {
  if (!thread || !(*time = atomic_exchange(&thread->heap_time, 0)))
    return false;
  *used = thread->heap_used;
  *limit = thread->heap_limit;
  return true;
}

uint64_t sampler_gc_ns(const struct sampler_thread *thread) {
  return thread ? gc_log_total(&thread->gc) : 0;
}

uint64_t sampler_gc_ns_since(const struct sampler_thread *thread, uint64_t instant) {
  uint64_t before = thread ? gc_log_total_at(&thread->gc, instant) : 0;
  uint64_t total = sampler_gc_ns(thread);
  return total > before ? total - before : 0;
}

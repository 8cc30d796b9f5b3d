#include "entry/self_test.h"

#include <pthread.h>
#include <unistd.h>

#include "core/gaps.h"
#include "core/options.h"
#include "core/process.h"
#include "helper/probe.h"
#include "helper/session.h"
#include "measure/loop.h"
#include "measure/pool.h"
#include "node/hooks.h"
#include "patch/patch.h"
#include "stacks/sampler.h"
#include "stacks/v8_api.h"
#include "stacks/v8_layout.h"

#define PATIENCE MILLISECONDS(700)
#define FAILED_HERE "it was tried in this process, and did not work; update uvscope"

// clang-format off
#define FUNCTIONS(X) \
  X(uv_loop_init) X(uv_run) X(uv_timer_init) X(uv_timer_start) X(uv_check_init) X(uv_check_start) \
  X(uv_close) X(uv_queue_work) X(uv_fs_stat)
// clang-format on
#define DECLARE(name) __typeof__(name) *name;
static struct { FUNCTIONS(DECLARE) } uv;

static bool waits_for_v8;
static bool can_run_javascript;

// ---- A loop of our own, through the target's libuv ----

static unsigned phases_seen;

static void note_phase(enum phase expected) {
  phases_seen |= (current_loop && loop_attributed_phase(current_loop) == expected) << expected;
}

static void on_close(uv_handle_t *handle) {
  (void)handle;
  note_phase(PHASE_CLOSE);
}

static void on_timer(uv_timer_t *timer) {
  (void)timer;
  note_phase(PHASE_TIMERS);
}

static void on_check(uv_check_t *check) {
  note_phase(PHASE_CHECK);
  if (!current_loop || !PEEK(PEEK(current_loop->tally)->turns))
    gap_report(GAP_TURNS, FAILED_HERE);
  uv.uv_close(check->data, on_close);
  uv.uv_close((uv_handle_t *)check, on_close);
}

// A function that the linker left out cannot be used by the program either.
static void try_phases(uv_loop_t *loop) {
  static uv_timer_t timer;
  static uv_check_t check;
  if (!uv.uv_timer_start || !uv.uv_check_start || !uv.uv_close)
    return;
  uv.uv_timer_init(loop, &timer);
  uv.uv_timer_start(&timer, on_timer, 0, 1); // repeating, or the poll would wait for good
  uv.uv_check_init(loop, &check);
  check.data = &timer;
  uv.uv_check_start(&check, on_check);
  uv.uv_run(loop, UV_RUN_DEFAULT);
  if (phases_seen != (1U << PHASE_TIMERS | 1U << PHASE_CHECK | 1U << PHASE_CLOSE))
    gap_report(GAP_PHASES, FAILED_HERE);
}

static void work(uv_work_t *request) {
  (void)request;
}

static void on_stat(uv_fs_t *request) {
  (void)request;
}

static bool is_counted(uv_loop_t *loop, uint64_t before) {
  uv.uv_run(loop, UV_RUN_DEFAULT);
  return pool.dequeued > before;
}

// A file call that goes through io_uring is a gap that the helper finds by itself.
static void try_pool(uv_loop_t *loop) {
  static uv_work_t job;
  static uv_fs_t file_job;
  uint64_t before = pool.dequeued;
  if (uv.uv_queue_work && !uv.uv_queue_work(loop, &job, work, NULL) && !is_counted(loop, before))
    gap_report(GAP_POOL, FAILED_HERE);
  before = pool.dequeued;
  if (uv.uv_fs_stat && !uv.uv_fs_stat(loop, &file_job, "/", on_stat) && !is_counted(loop, before) &&
      !os_has_io_uring_poller())
    gap_report(GAP_POOL, FAILED_HERE);
}

// ---- Samples of this thread ----

static void compute(void) {
  for (uint64_t end = os_monotonic_ns() + MILLISECONDS(1); os_monotonic_ns() < end;) {
  }
}

static void nap(void) {
  os_sleep(MILLISECONDS(2));
}

static void run_script(void) {
  v8_run_script("(function outer() { (function " PROBE_FUNCTION "() {\n"
                "for (const end = Date.now() + 2; Date.now() < end;);\n"
                "})() })()");
}

// The sampler's own reason, if it has one, is better than ours.
static void prove(enum proof proof, enum gap_id gap, void (*step)(void)) {
  uint64_t deadline = os_monotonic_ns() + PATIENCE;
  while (!probe_has(proof) && !sampler_gap(gap) && os_monotonic_ns() < deadline)
    step();
  if (!probe_has(proof))
    gap_report(gap, sampler_gap(gap) ? sampler_gap(gap) : FAILED_HERE);
}

static void try_javascript(const struct thread *thread) {
  if (can_run_javascript)
    sampler_thread_bind_isolate(thread->sampler);
  for (uint64_t deadline = os_monotonic_ns() + PATIENCE;
       can_run_javascript && v8_layout_on_trial() && os_monotonic_ns() < deadline;)
    run_script();
  if (can_run_javascript || !waits_for_v8)
    sampler_expect_javascript(thread->sampler);
  if (sampler_gap(GAP_JAVASCRIPT_STACKS))
    return;
  if (!can_run_javascript)
    gap_report(GAP_JAVASCRIPT_STACKS, "they could not be tried, since the command ran no "
                                      "JavaScript; give it a script, or -e 0");
  else if (!probe_has(PROOF_RUNNING))
    gap_report(GAP_JAVASCRIPT_STACKS, "code that is running has no stacks at all; mend that first");
  else
    prove(PROOF_JAVASCRIPT, GAP_JAVASCRIPT_STACKS, run_script);
}

static void try_samples(void) {
  struct thread *thread = thread_self();
  if (!thread)
    return;
  probe_begin(thread, __builtin_return_address(0));
  prove(PROOF_SLEEPING, GAP_SLEEPING_STACKS, nap);
  prove(PROOF_RUNNING, GAP_RUNNING_STACKS, compute);
  prove(PROOF_NATIVE, GAP_NATIVE_STACKS, probe_has(PROOF_RUNNING) ? compute : nap);
  if (this_process.is_node)
    try_javascript(thread);
}

// ---- When ----

static void run_and_leave(void) {
  static uv_loop_t loop;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  session_await_helper();
  if (session_is_recording() && uv.uv_loop_init && uv.uv_loop_init(&loop) == 0) {
    try_phases(&loop);
    try_pool(&loop);
  }
  // Samples leave out the shim's own frames, so the known caller must be the C library.
  pthread_once(&once, try_samples);
  session_end(ENDING_DETACH);
  sleep(10); // `doctor` ends the whole command as soon as it has read the trace
  _exit(0);
}

// All JavaScript that Node runs, its own start-up or a snapshot's, begins with such a call.
static void *on_call(void *function, void *second) {
  (void)function;
  can_run_javascript = true;
  run_and_leave();
  return second;
}

// `node --run` has no JavaScript of its own, and the script that it starts must not run.
static void *on_spawn(void *loop, void *process) {
  (void)loop;
  run_and_leave();
  return process;
}

static void hook_spawn(struct libuv_symbols *symbols) {
  struct patch_set set;
  if (!patch_begin(&set, symbols->image))
    return;
  if (patch_add(&set, libuv_symbol(symbols, "uv_spawn"), FILTER(on_spawn)))
    patch_commit(&set);
  else
    patch_abandon(&set);
}

static bool hook_calls(void) {
  static const char *const names[] = {
      "_ZN2v88Function4CallENS_5LocalINS_7ContextEEENS1_INS_5ValueEEEiPS5_",
      "_ZN2v88Function4CallEPNS_7IsolateENS_5LocalINS_7ContextEEENS3_INS_5ValueEEEiPS7_"};
  struct image v8;
  struct patch_set set;
  if (!(image_exporting(names[0], &v8) || image_exporting(names[1], &v8)) ||
      !patch_begin(&set, &v8))
    return false;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    uintptr_t function = image_export(&v8, names[i]);
    if (function && !patch_add(&set, function, FILTER(on_call))) {
      patch_abandon(&set);
      return false;
    }
  }
  return patch_commit(&set) == 0;
}

void self_test_prepare(struct libuv_symbols *symbols) {
  if (!options.probe)
    return;
#define LOOK_UP(name) uv.name = (__typeof__(name) *)libuv_symbol(symbols, #name);
  FUNCTIONS(LOOK_UP)
  waits_for_v8 = node_is_hooked() && hook_calls();
  if (waits_for_v8)
    hook_spawn(symbols);
}

void self_test_after_install(void) {
  static _Atomic bool is_called; // the test's own loop comes this way too
  if (options.probe && !waits_for_v8 && session_has_begun() && !atomic_exchange(&is_called, true))
    run_and_leave();
}

void self_test_at_exit(void) {
  if (waits_for_v8)
    run_and_leave();
}

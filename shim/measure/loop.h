// Measures one event loop, on the thread that runs it.
//
// The loop is always in a poll call, in a busy span, in start-up, or dead. A span is cut into
// phases by reading the clock when a callback of another phase starts; libuv's own few
// instructions between callbacks go to whichever phase is next to them.
#pragma once

#include "core/clock.h"
#include "core/counters.h"
#include "core/process.h"
#include "measure/thread.h"
#include "measure/uv_layout.h"

enum {
  PHASE_UNCLAIMED = PHASE_COUNT, // no callback has run since the span opened
  PHASE_STARTUP,
};

// The helper's copy of a tally's counters, as far as it has written them.
struct tally_reported {
  uint64_t until;
  bool was_waiting;
  uint64_t turns, finite, infinite, by_event, by_signal, waited, probed;
  uint64_t phases[PHASE_COUNT];
};

// Totals of polls and short spans. Long spans are events instead. Times are in ticks.
struct tally {
  _Atomic uint64_t turns, finite, infinite, by_event, by_signal, waited, probed;
  _Atomic uint64_t phases[PHASE_COUNT];
  struct histogram spans;          // ns
  struct histogram timeouts;       // ms, the finite ones
  struct histogram timer_lateness; // ns
  struct tally_reported reported;
};

// The loop's own thread writes everything; the helper reads what is atomic or set before `next`.
struct loop {
  _Atomic(uv_loop_t *) uv; // NULL where libuv could not be patched
  int fd;
  _Atomic bool is_stale; // the recording that it belongs to has ended
  _Atomic(struct tally *) tally;
  _Atomic uint8_t phase;
  _Atomic uint64_t mark;       // ticks at the last boundary
  _Atomic uint64_t span_start; // 0 outside a span
  _Atomic uint64_t wait_start; // 0 outside a poll call that may sleep
  _Atomic uint64_t span_phases[PHASE_COUNT];
  unsigned attributed_phases; // a bit for each of those that is in use
  _Atomic uint64_t callbacks;
  _Atomic uintptr_t last_callback;
  _Atomic int last_ready_fd;
  _Atomic uint64_t long_spans;
  bool had_long_callback;   // a timer's or an immediate's, which the tally leaves out
  _Atomic uint64_t repeats; // calls that a poll made again after it had been woken
  _Atomic uint8_t span_state;
  _Atomic uint64_t shutdown_start; // of the span that SPAN_SHUTDOWN is for
  _Atomic bool is_listening;       // a Worker has been seen to
  _Atomic bool has_socket;         // when a Worker last looked
  _Atomic uint64_t progress; // jobs delivered, and socket calls that the kernel's totals leave out

  // The poll in progress.
  bool has_poll_hook;
  bool is_woken;
  bool is_probing;  // the last call was a probe that found nothing
  bool will_repeat; // libuv repeats the last call within the same poll
  int timeout;
  const uv_timer_t *earliest_timer;
  uint64_t earliest_due;

  // The uv_run call in progress.
  bool is_running;
  const void *run_frame;
  const void *run_return; // the return address in that frame; NULL for an adopted loop
  struct loop *outer;

  uint32_t id;
  _Atomic uint8_t role;
  _Atomic uint8_t stage;
  _Atomic bool is_abandoned; // another thread or loop took over, so its open span means nothing
  uint64_t start;
  _Atomic uint64_t ready;
  _Atomic uint64_t end;
  struct thread *thread;
  struct loop *next;
  struct loop_event announced; // the helper's

  struct tally running;
  struct tally loading; // until the stage is STAGE_READY
};

extern THREAD_LOCAL struct loop *current_loop;

#define FOR_EACH_LOOP(loop, thread)                                                                \
  for (struct loop *loop = (thread)->loops; loop; loop = loop->next)

int loop_hook_run(uv_loop_t *uv, uv_run_mode mode, int (*original)(uv_loop_t *, uv_run_mode));
void loop_hook_io_poll(uv_loop_t *uv, int timeout, void (*original)(uv_loop_t *, int));

// Around each call of the system's poll. The second keeps errno.
void loop_call_begin(struct loop *loop, int timeout);
void loop_call_end(struct loop *loop, int timeout, int event_count, int first_ready_fd);

// Around a wait outside the poll call, in which a Worker has nothing else to do.
void loop_wait_begin(struct loop *loop);
void loop_wait_end(struct loop *loop);

// Takes up a loop that is polling with no uv_run seen. NULL if nothing is being recorded.
struct loop *loop_adopt(uv_loop_t *uv, int fd, const void *hook_frame);

// NULL unless start-up can go on inside the loop, as Node's does. True if the calling thread's
// will.
extern bool (*_Atomic loop_awaits_entry)(void);

// Node reached its entry module's top-level code, or must load it again as an ES module.
void loop_enter_entry_module(void);
void loop_resume_loading(void);

// Node compiles or runs an ES module. Start-up goes on if the loop has done nothing else since.
void loop_note_import(void);

// Tests can run from here on, even in top-level code, and none of that is start-up.
void loop_end_startup_now(uv_loop_t *uv);

// Node is about to run its 'exit' handlers. Or it has run them, in a span of the state `ended`.
void loop_begin_shutdown(enum span_state ended);

// A job was submitted while this thread was in no uv_run.
void loop_note_job_outside(uint64_t ticks);

// The calling thread is ending, perhaps from inside callbacks.
void loop_leave_all(void);

static inline bool loop_is_watched(const struct loop *loop) {
  return loop->role == ROLE_MAIN || loop->role == ROLE_WORKER;
}

static inline bool loop_may_be_job_worker(const struct loop *loop) {
  return this_process.is_node && loop->role == ROLE_WORKER && loop->uv && !loop->thread->is_serving;
}

// A Worker that is there to compute. It is taken to be one only once its handles have been seen.
static inline bool loop_is_job_worker(const struct loop *loop) {
  return loop_may_be_job_worker(loop) && !loop->has_socket;
}

// On the loop's thread, whenever it may have opened a socket.
void loop_look_for_socket(struct loop *loop);

// An addon may shut down an environment of its own, and the loop go on.
static inline enum span_state loop_span_state(const struct loop *loop, uint64_t span_start) {
  enum span_state state = loop->span_state;
  return state == SPAN_SHUTDOWN && span_start != loop->shutdown_start ? SPAN_ALIVE : state;
}

// Time that no callback has claimed goes to the poll phase.
static inline unsigned loop_attributed_phase(const struct loop *loop) {
  unsigned phase = PEEK(loop->phase);
  return phase < PHASE_COUNT ? phase : PHASE_POLL;
}

void loop_switch_phase(struct loop *loop, unsigned phase);

static inline void loop_enter_phase(struct loop *loop, unsigned phase) {
  unsigned current = PEEK(loop->phase);
  if (current == PHASE_UNCLAIMED)
    POKE(loop->phase, phase);
  else if (current != phase)
    loop_switch_phase(loop, phase);
}

// Pending callbacks, and those of a closing stream's requests, have no hook of their own. They
// can only come next when their list is not empty, so the phase changes here in their place.
static inline void loop_leave_callback(struct loop *loop, const uv_loop_t *uv, unsigned phase) {
  bool has_pending = uv_queue_has_items(&uv->pending_queue);
  if (uv->closing_handles && (phase == PHASE_CHECK || (phase == PHASE_POLL && !has_pending)))
    loop_enter_phase(loop, PHASE_CLOSE);
  else if (has_pending && phase != PHASE_IDLE && phase != PHASE_PREPARE)
    loop_enter_phase(loop, PHASE_PENDING);
  else if (UNLIKELY(PEEK(loop->phase) == PHASE_STARTUP))
    loop_switch_phase(loop, phase);
}

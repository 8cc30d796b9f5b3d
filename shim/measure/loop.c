#include "measure/loop.h"

#include <errno.h>

#include "core/emit.h"
#include "core/options.h"
#include "core/process.h"
#include "core/rouse.h"
#include "measure/loop_registry.h"
#include "measure/sockets.h"
#include "stacks/sampler.h"

THREAD_LOCAL struct loop *current_loop;
bool (*_Atomic loop_awaits_entry)(void);

static inline void open_span(struct loop *loop, uint64_t now, unsigned phase) {
  POKE(loop->mark, now);
  POKE(loop->phase, phase);
  POKE(loop->span_start, now);
}

static inline void attribute_time(struct loop *loop, uint64_t now) {
  unsigned phase = loop_attributed_phase(loop);
  BUMP(loop->span_phases[phase], clock_between(PEEK(loop->mark), now));
  loop->attributed_phases |= 1U << phase;
  POKE(loop->mark, now);
}

static void discard_span(struct loop *loop) {
  POKE(loop->span_start, 0);
  for (int i = 0; i < PHASE_COUNT; i++)
    POKE(loop->span_phases[i], 0);
  loop->attributed_phases = 0;
}

static void copy_phases(const struct loop *loop, uint64_t *nanoseconds) {
  for (int i = 0; i < PHASE_COUNT; i++)
    nanoseconds[i] = clock_to_ns(PEEK(loop->span_phases[i]));
}

void loop_look_for_socket(struct loop *loop) {
  if (!loop_may_be_job_worker(loop))
    return;
  enum sockets sockets = sockets_of(loop->uv);
  loop->has_socket = sockets != SOCKETS_NONE;
  loop->thread->is_serving |= sockets >= SOCKETS_MANY;
}

__attribute__((cold, noinline)) static void emit_long_span(struct loop *loop, uint64_t start) {
  struct span_event span = {.loop = loop->id,
                            .serial = start,
                            .start = clock_instant(start),
                            .finished = true,
                            .loading = loop->stage != STAGE_READY,
                            .cpu_clock = os_thread_cpu_ns(),
                            .state = loop_span_state(loop, start)};
  if (loop->is_running) // or it may have been freed
    loop_look_for_socket(loop);
  span.gc = sampler_gc_ns_since(loop->thread->sampler, span.start);
  copy_phases(loop, span.phases);
  loop->had_long_callback |= span.phases[PHASE_TIMERS] || span.phases[PHASE_IDLE];
  // For good, or this stall would cease to count.
  loop->thread->is_serving |= loop->has_socket && span_length(span.phases) >= options.stall;
  discard_span(loop);
  emit(&loop->thread->events, EVENT_span, &span);
  BUMP(loop->long_spans, 1);
}

__attribute__((cold, noinline)) static void emit_short_span(struct loop *loop, uint64_t start) {
  struct short_span_event span = {.loop = loop->id, .start = clock_instant(start)};
  copy_phases(loop, span.phases);
  emit(&loop->thread->detail, EVENT_short_span, &span);
}

__attribute__((always_inline)) static inline void close_span(struct loop *loop, uint64_t now) {
  uint64_t start = PEEK(loop->span_start);
  if (UNLIKELY(!start))
    return;
  uint64_t duration = clock_to_ns(clock_between(start, now));
  if (UNLIKELY(duration >= options.long_span)) {
    attribute_time(loop, now);
    emit_long_span(loop, start);
    return;
  }
  if (UNLIKELY(options.full_detail)) {
    attribute_time(loop, now);
    emit_short_span(loop, start);
  }
  struct tally *tally = PEEK(loop->tally);
  POKE(loop->span_start, 0);
  histogram_add(&tally->spans, duration);
  unsigned last = loop_attributed_phase(loop);
  BUMP(tally->phases[last], clock_between(PEEK(loop->mark), now));
  for (; loop->attributed_phases; loop->attributed_phases &= loop->attributed_phases - 1) {
    unsigned phase = __builtin_ctz(loop->attributed_phases);
    BUMP(tally->phases[phase], PEEK(loop->span_phases[phase]));
    POKE(loop->span_phases[phase], 0);
  }
}

__attribute__((cold)) static void become_ready(struct loop *loop) {
  loop->ready = os_monotonic_ns();
  loop->tally = &loop->running;
  loop->stage = STAGE_READY;
}

void loop_switch_phase(struct loop *loop, unsigned phase) {
  if (UNLIKELY(PEEK(loop->phase) == PHASE_STARTUP)) {
    become_ready(loop);
    loop_look_for_socket(loop);
    open_span(loop, clock_ticks(), phase);
    rouse_helper();
    return;
  }
  attribute_time(loop, clock_ticks());
  POKE(loop->phase, phase);
}

static void end_startup(struct loop *loop) {
  if (UNLIKELY(PEEK(loop->phase) == PHASE_STARTUP))
    loop_switch_phase(loop, PHASE_UNCLAIMED);
}

// Node 18 can reach a module's code between two uv_run calls.
static struct loop *own_loop_at(enum loop_stage stage) {
  struct loop *loop = current_thread ? current_thread->loops : NULL;
  while (loop && !(loop->stage == stage && loop_is_watched(loop)))
    loop = loop->next;
  return loop;
}

static void enter_startup(struct loop *loop) {
  loop->end = 0;
  loop->span_state = SPAN_ALIVE;
  discard_span(loop);
  loop->phase = PHASE_STARTUP;
  loop->stage = STAGE_ENTERED;
}

void loop_enter_entry_module(void) {
  struct loop *loop = own_loop_at(STAGE_LOADING);
  if (loop)
    enter_startup(loop);
}

// An immediate keeps an idle handle active.
static bool has_only_loaded(const struct loop *loop) {
  enum { LONGEST_PAUSE_MS = 1000 };
  bool is_in_poll = loop->is_running && loop_attributed_phase(loop) == PHASE_POLL;
  return !loop->thread->runs_tests && !loop->had_long_callback &&
         !loop->running.phases[PHASE_TIMERS] && !loop->running.phases[PHASE_IDLE] &&
         (is_in_poll || loop->span_state == SPAN_DEAD) &&
         os_monotonic_ns() - loop->ready < MILLISECONDS(LONGEST_PAUSE_MS) &&
         sockets_of(loop->uv) == SOCKETS_NONE;
}

void loop_note_import(void) {
  struct loop *loop = options.is_on_demand ? NULL : own_loop_at(STAGE_READY);
  if (loop && loop->role == ROLE_MAIN && loop->uv && has_only_loaded(loop))
    enter_startup(loop);
}

void loop_end_startup_now(uv_loop_t *uv) {
  struct loop *loop = loop_registry_find(uv, uv->backend_fd);
  if (!loop || !loop_is_watched(loop) || loop->stage == STAGE_READY)
    return;
  enter_startup(loop);
  loop_switch_phase(loop, loop->is_running ? PHASE_POLL : PHASE_OUTSIDE);
}

void loop_resume_loading(void) {
  struct loop *loop = current_loop;
  if (!loop || loop->role == ROLE_NESTED || loop->thread->runs_tests)
    return;
  loop->tally = &loop->loading;
  loop->stage = STAGE_LOADING;
  if (!loop->span_start)
    open_span(loop, clock_ticks(), PHASE_POLL);
}

static inline void count_timeout(struct loop *loop, int timeout) {
  struct tally *tally = PEEK(loop->tally);
  loop->timeout = timeout;
  if (timeout > 0) {
    BUMP(tally->finite, 1);
    histogram_add(&tally->timeouts, (uint64_t)timeout);
  } else if (timeout < 0) {
    BUMP(tally->infinite, 1);
  }
}

static inline void begin_poll(struct loop *loop, const uv_loop_t *uv, int timeout) {
  end_startup(loop);
  BUMP(PEEK(loop->tally)->turns, 1);
  count_timeout(loop, timeout);
  loop->is_woken = false;
  loop->is_probing = false;
  // By the time a repeating timer's callback runs, libuv has overwritten when it was due.
  loop->earliest_timer = uv ? uv_earliest_timer(uv) : NULL;
  if (loop->earliest_timer)
    loop->earliest_due = loop->earliest_timer->timeout;
}

void loop_hook_io_poll(uv_loop_t *uv, int timeout, void (*original)(uv_loop_t *, int)) {
  struct loop *loop = current_loop;
  if (UNLIKELY(!loop || PEEK(loop->uv) != uv || PEEK(loop->is_stale)) &&
      !(loop = loop_adopt(uv, uv->backend_fd, __builtin_frame_address(0)))) {
    original(uv, timeout);
    return;
  }
  loop->fd = uv->backend_fd;
  loop->has_poll_hook = true;
  begin_poll(loop, uv, timeout);
  if (uv_queue_has_items(&uv->watcher_queue)) { // registering them takes system calls
    loop_enter_phase(loop, PHASE_POLL);
    loop_look_for_socket(loop);
  }
  original(uv, timeout);
  if (LIKELY(current_loop == loop))
    loop_leave_callback(loop, uv, PHASE_POLL);
}

// With no hook on uv__io_poll, the calls themselves must say where one poll ends.
__attribute__((noinline)) static void infer_poll(struct loop *loop, int timeout) {
  if (loop->is_probing && timeout != 0)
    count_timeout(loop, timeout);
  else if (!loop->will_repeat)
    begin_poll(loop, loop->uv, timeout);
}

void loop_call_begin(struct loop *loop, int timeout) {
  if (UNLIKELY(!loop->has_poll_hook))
    infer_poll(loop, timeout);
  uint64_t now;
  if (loop->is_probing && timeout != 0) { // the wait starts where its probe ended, with no span
    now = PEEK(loop->mark);
    POKE(loop->span_start, 0);
  } else {
    now = clock_ticks();
    close_span(loop, now);
  }
  POKE(loop->mark, now);
  if (timeout != 0)
    POKE(loop->wait_start, now);
}

__attribute__((cold, noinline)) static void emit_poll(struct loop *loop, uint64_t ticks,
                                                      int timeout, int event_count) {
  EMIT(&loop->thread->detail, poll, .loop = loop->id,
       .turn = loop->loading.turns + loop->running.turns, .start = clock_instant(loop->mark),
       .duration = clock_to_ns(ticks), .timeout_ms = timeout, .events = event_count);
}

static inline void count_wake(struct loop *loop, int timeout, int event_count) {
  enum { FULL_BATCH = 1024 };
  struct tally *tally = PEEK(loop->tally);
  if (event_count != 0 && !loop->is_woken) {
    loop->is_woken = true;
    if (event_count > 0)
      BUMP(tally->by_event, 1);
    else
      BUMP(tally->by_signal, 1);
  } else if (UNLIKELY(event_count > 0)) {
    BUMP(loop->repeats, 1);
  }
  bool found_nothing = timeout == 0 && event_count <= 0 && !loop->is_woken;
  if (LIKELY(loop->has_poll_hook)) {
    loop->is_probing = found_nothing && loop->timeout != 0;
  } else {
    loop->is_probing = found_nothing && loop->uv && uv_probes_before_waiting(loop->uv);
    loop->will_repeat = event_count == FULL_BATCH || (event_count < 0 && timeout != 0);
  }
}

// In this order, so that the helper never counts a wait both as running and as done.
static inline void end_wait(struct loop *loop, uint64_t ticks) {
  struct tally *tally = PEEK(loop->tally);
  POKE(loop->wait_start, 0);
  atomic_store_explicit(&tally->waited, PEEK(tally->waited) + ticks, memory_order_release);
}

void loop_call_end(struct loop *loop, int timeout, int event_count, int first_ready_fd) {
  uint64_t now = clock_ticks();
  uint64_t ticks = clock_between(PEEK(loop->mark), now);
  struct tally *tally = PEEK(loop->tally);
  if (UNLIKELY(options.full_detail))
    emit_poll(loop, ticks, timeout, event_count);
  count_wake(loop, timeout, event_count);
  POKE(loop->last_ready_fd, first_ready_fd);
  open_span(loop, now, event_count > 0 ? PHASE_POLL : PHASE_UNCLAIMED);
  if (timeout == 0)
    BUMP(tally->probed, ticks);
  else
    end_wait(loop, ticks);
  rouse_helper();
}

void loop_wait_begin(struct loop *loop) {
  end_startup(loop);
  uint64_t now = clock_ticks();
  close_span(loop, now);
  POKE(loop->wait_start, now);
}

void loop_wait_end(struct loop *loop) {
  uint64_t now = clock_ticks();
  uint64_t ticks = clock_between(PEEK(loop->wait_start), now);
  open_span(loop, now, PEEK(loop->phase));
  end_wait(loop, ticks);
  rouse_helper();
}

static THREAD_LOCAL uint64_t first_job_outside; // ticks

void loop_note_job_outside(uint64_t ticks) {
  first_job_outside = first_job_outside ? first_job_outside : ticks;
}

// A loop that was dead when uv_run returned is alive again from when it was given a job or a timer.
static void count_revival(struct loop *loop, uint64_t now) {
  const uv_loop_t *uv = loop->uv;
  uint64_t since = uv->active_reqs.count && first_job_outside ? first_job_outside : now;
  const uv_timer_t *timer = uv_earliest_timer(uv);
  if (timer && timer->flags & UV_FLAG_REFERENCED && MILLISECONDS(uv->time) > loop->end) {
    uint64_t age = clock_from_ns(clock_between(MILLISECONDS(uv->time + 1), os_monotonic_ns()));
    since = now - age < since ? now - age : since;
  }
  if (since < now && clock_instant(since) >= loop->end)
    open_span(loop, since, PHASE_OUTSIDE);
}

// Node runs JavaScript while its loop is dead too, and also just waits. Only samples tell which, so
// a span that is too short for any counts for nothing.
static void close_last_span(struct loop *loop, uint64_t now) {
  if (clock_to_ns(clock_between(PEEK(loop->span_start), now)) >= options.long_span)
    close_span(loop, now);
  discard_span(loop);
  loop->span_state = SPAN_ALIVE;
}

static void start_running(struct loop *loop, const void *frame) {
  if (UNLIKELY(loop->stage == STAGE_STARTING)) {
    if (loop->role != ROLE_NESTED && loop->role != ROLE_INTERNAL && loop_awaits_entry &&
        loop_awaits_entry())
      loop->stage = STAGE_LOADING;
    else
      become_ready(loop);
  }
  if (UNLIKELY(loop->stage == STAGE_ENTERED))
    become_ready(loop);
  uint64_t now = clock_ticks();
  if (UNLIKELY(PEEK(loop->is_abandoned))) {
    if (loop->uv) // where polls are all that is seen, the loop was only hidden by another
      discard_span(loop);
    loop->is_abandoned = false;
    loop->span_state = SPAN_ALIVE;
  } else if (UNLIKELY(PEEK(loop->span_state) != SPAN_ALIVE)) {
    close_last_span(loop, now);
  } else if (UNLIKELY(PEEK(loop->end)) && loop->uv && loop->role != ROLE_NESTED) {
    count_revival(loop, now);
  }
  first_job_outside = current_loop || loop->role == ROLE_NESTED ? first_job_outside : 0;
  close_span(loop, now);
  open_span(loop, now, PHASE_UNCLAIMED);
  POKE(loop->end, 0);
  loop->is_running = true;
  loop->run_frame = frame;
  loop->run_return = NULL;
  loop->outer = current_loop;
  current_loop = loop;
  rouse_helper();
}

static bool loop_runs_javascript(const struct loop *loop) {
  return this_process.is_node && loop_is_watched(loop);
}

static void stop_running(struct loop *loop, bool is_alive) {
  end_startup(loop);
  uint64_t now = clock_ticks();
  close_span(loop, now);
  loop->span_state = !is_alive && loop_runs_javascript(loop) ? SPAN_DEAD : SPAN_ALIVE;
  if (loop->span_state == SPAN_DEAD || (is_alive && loop->role != ROLE_NESTED))
    open_span(loop, now, PHASE_OUTSIDE);
  if (!is_alive || loop->role == ROLE_NESTED)
    POKE(loop->end, os_monotonic_ns());
  loop->is_running = false;
  loop->is_probing = false;
  loop->will_repeat = false;
  current_loop = loop->outer;
}

void loop_begin_shutdown(enum span_state ended) {
  struct loop *loop = current_thread && !current_thread->is_stale ? current_thread->loops : NULL;
  while (loop && !(loop_runs_javascript(loop) && loop->uv && loop->span_start))
    loop = loop->next;
  if (!loop || loop_span_state(loop, loop->span_start) == SPAN_SHUTDOWN)
    return;
  uint64_t now = clock_ticks();
  if (ended != SPAN_ALIVE && loop->is_running)
    loop->span_state = ended;
  close_last_span(loop, now);
  loop->shutdown_start = now;
  loop->span_state = SPAN_SHUTDOWN;
  open_span(loop, now, PHASE_OUTSIDE);
}

// A callback ran its own loop again. The inner polls serve the loop like any others.
static int run_again(struct loop *loop, uv_run_mode mode,
                     int (*original)(uv_loop_t *, uv_run_mode)) {
  struct loop *caller = current_loop;
  end_startup(loop);
  unsigned phase = loop_attributed_phase(loop);
  uint32_t id = loop->id; // a later recording may have a new record at the same address
  current_loop = loop;
  int is_alive = original(loop->uv, mode);
  if (current_loop == loop && loop->id == id) {
    loop_enter_phase(loop, phase);
    current_loop = caller;
  }
  return is_alive;
}

// longjmp and exceptions leave a run with no return. Its frame is then below this one, or has been
// written over.
static bool has_been_left(const struct loop *loop, const void *frame) {
  const void *return_address;
  return (const char *)loop->run_frame <= (const char *)frame ||
         (loop->run_return &&
          os_read_stable((uintptr_t)loop->run_frame + sizeof(void *), (void *)&return_address,
                         sizeof return_address) &&
          return_address != loop->run_return);
}

int loop_hook_run(uv_loop_t *uv, uv_run_mode mode, int (*original)(uv_loop_t *, uv_run_mode)) {
  const char *frame = __builtin_frame_address(0);
  while (current_loop && has_been_left(current_loop, frame))
    stop_running(current_loop, true);

  struct loop *loop = loop_registry_find(uv, uv->backend_fd);
  if (!loop)
    return original(uv, mode);
  if (loop->is_running)
    return run_again(loop, mode, original);
  start_running(loop, frame);
  loop->run_return = ((const void *const *)frame)[1];
  if (uv_queue_has_items(&uv->pending_queue))
    loop_enter_phase(loop, PHASE_PENDING);
  int is_alive = original(uv, mode);
  // Not `loop`: a callback may have forked, and the child has records of its own.
  while (current_loop && (const char *)current_loop->run_frame < frame &&
         PEEK(current_loop->uv) != uv)
    stop_running(current_loop, false);
  if (current_loop && PEEK(current_loop->uv) == uv)
    stop_running(current_loop, is_alive);
  return is_alive;
}

struct loop *loop_adopt(uv_loop_t *uv, int fd, const void *hook_frame) {
  int saved_errno = errno;
  // Nothing saw the uv_run of an adopted loop return, but this frame is not below it any more.
  while (uv && current_loop && (const char *)current_loop->run_frame <= (const char *)hook_frame)
    stop_running(current_loop, false);
  struct loop *loop = loop_registry_find(uv, fd);
  errno = saved_errno;
  if (!loop)
    return NULL;
  if (!uv && current_loop && !current_loop->uv) {
    // Nothing tells whether that loop has returned or has called this one.
    current_loop->is_abandoned = loop->role != ROLE_NESTED;
    current_loop = NULL;
  }
  if (!loop->is_running)
    start_running(loop, hook_frame);
  if (loop->role == ROLE_NESTED && !uv)
    discard_span(loop);
  loop->is_abandoned = false;
  current_loop = loop;
  return loop;
}

void loop_leave_all(void) {
  struct thread *thread = current_thread;
  // With no hook on uv_run, the loop may have returned long ago.
  while (current_loop && current_loop->uv)
    stop_running(current_loop, false);
  current_loop = NULL;
  FOR_EACH_LOOP (loop, thread) {
    if (loop->stage == STAGE_STARTING || loop->stage == STAGE_ENTERED)
      become_ready(loop);
    if (!loop->end)
      loop->end = loop->span_start ? clock_instant(loop->span_start) : os_monotonic_ns();
    loop->span_state = loop->span_state ? loop->span_state : SPAN_DEAD;
    if (loop_runs_javascript(loop) && loop->uv && !loop->is_abandoned)
      close_last_span(loop, clock_ticks());
    discard_span(loop);
  }
}

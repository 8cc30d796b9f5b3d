#include "measure/callbacks.h"

#include "core/gaps.h"
#include "core/options.h"
#include "measure/loop.h"

// The filters run where the compiler may count on vector registers being left alone.
#define INTEGER_ONLY __attribute__((target("general-regs-only")))

enum { THUNK_BITS = 10, THUNK_COUNT = 1 << THUNK_BITS, PHASE_SHIFT = 56 };

// A thunk stands for one callback in one phase, for good, so it is safe wherever it is copied.
// Its key is the callback's address with the phase, from 1, in the top byte.
static _Atomic uint64_t keys[THUNK_COUNT];
static _Atomic bool ran_out;
static _Atomic bool is_dormant;

static void count_lateness(struct loop *loop, const uv_timer_t *timer) {
  uint64_t due = timer->timeout;
  if (timer->repeat) {
    if (timer != loop->earliest_timer)
      return;
    due = loop->earliest_due;
    loop->earliest_timer = NULL;
  }
  histogram_add(&PEEK(loop->tally)->timer_lateness,
                clock_between(MILLISECONDS(due), os_monotonic_ns()));
}

__attribute__((noinline)) static void run(uv_handle_t *handle, unsigned index) {
  uint64_t key = PEEK(keys[index]);
  unsigned phase = (key >> PHASE_SHIFT) - 1;
  handle_callback callback = (handle_callback)(uintptr_t)(key & (((uint64_t)1 << PHASE_SHIFT) - 1));
  struct loop *loop = current_loop;
  const uv_loop_t *uv = handle->loop;
  if (UNLIKELY(!loop || PEEK(loop->uv) != uv)) {
    if (callback)
      callback(handle);
    return;
  }
  loop_enter_phase(loop, phase);
  BUMP(loop->callbacks, 1);
  POKE(loop->last_callback, (uintptr_t)callback);
  if (phase == PHASE_TIMERS)
    count_lateness(loop, (const uv_timer_t *)handle);
  bool ends_phase = phase != PHASE_CLOSE || !handle->next_closing;
  if (callback)
    callback(handle); // which may free the handle
  if (LIKELY(current_loop == loop && ends_phase))
    loop_leave_callback(loop, uv, phase);
}

// clang-format off
#define TIMES_4(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define TIMES_8(X, n) TIMES_4(X, n) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
                       TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3) \
                        TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) TIMES_64(X, n##7)
// The pasted digits read as an octal number.
#define EACH_THUNK(X) TIMES_512(X, 00) TIMES_512(X, 01)
#define DEFINE_THUNK(n) static void thunk_##n(uv_handle_t *handle) { run(handle, n); }
// clang-format on

EACH_THUNK(DEFINE_THUNK)

#define LIST_THUNK(n) thunk_##n,
static const handle_callback thunks[THUNK_COUNT] = {EACH_THUNK(LIST_THUNK)};

static uintptr_t lowest_thunk = UINTPTR_MAX;
static uintptr_t highest_thunk;

// Only code of ours can lie between two thunks.
void callbacks_load(void) {
  for (size_t i = 0; i < THUNK_COUNT; i++) {
    uintptr_t thunk = (uintptr_t)thunks[i];
    lowest_thunk = thunk < lowest_thunk ? thunk : lowest_thunk;
    highest_thunk = thunk > highest_thunk ? thunk : highest_thunk;
  }
}

INTEGER_ONLY static bool is_thunk(handle_callback callback) {
  return (uintptr_t)callback >= lowest_thunk && (uintptr_t)callback <= highest_thunk;
}

INTEGER_ONLY static handle_callback thunk_for(handle_callback callback, unsigned phase) {
  // libuv refuses a null callback except on closing, and passes a repeating timer's thunk back in.
  if ((!callback && phase != PHASE_CLOSE) || is_thunk(callback))
    return callback;
  uint64_t key = (uintptr_t)callback | (uint64_t)(phase + 1) << PHASE_SHIFT;
  unsigned first = (key * 0x9e3779b97f4a7c15U) >> (64 - THUNK_BITS);
  for (unsigned probe = 0; probe < THUNK_COUNT; probe++) {
    unsigned index = (first + probe) % THUNK_COUNT;
    uint64_t found = PEEK(keys[index]);
    if (found == key ||
        (!found && (atomic_compare_exchange_strong(&keys[index], &found, key) || found == key)))
      return thunks[index];
  }
  POKE(ran_out, true);
  return callback;
}

#define DEFINE_FILTER(name, phase)                                                                 \
  INTEGER_ONLY handle_callback callback_filter_##name(uv_handle_t *handle,                         \
                                                      handle_callback callback) {                  \
    (void)handle;                                                                                  \
    return PEEK(is_dormant) ? callback : thunk_for(callback, phase);                               \
  }
DEFINE_FILTER(timer, PHASE_TIMERS)
DEFINE_FILTER(idle, PHASE_IDLE)
DEFINE_FILTER(prepare, PHASE_PREPARE)
DEFINE_FILTER(check, PHASE_CHECK)
DEFINE_FILTER(close, PHASE_CLOSE)

// Idle, prepare and check handles are laid out alike: the callback, then the link.
static bool is_wrapped(const void *queue) {
  const char *link = *(const char *const *)queue;
  return !uv_queue_has_items(queue) ||
         is_thunk(*(const handle_callback *)(link - sizeof(handle_callback)));
}

void callbacks_set_dormant(bool value) {
  is_dormant = value;
}

#define WRAP_FIELD(field, phase)                                                                   \
  ((field) = (__typeof__(field))thunk_for((handle_callback)(field), phase))

static void wrap_handle(uv_handle_t *handle) {
  if (handle->flags & UV_FLAG_CLOSING)
    WRAP_FIELD(handle->close_cb, PHASE_CLOSE);
  else if (handle->type == UV_TIMER)
    WRAP_FIELD(((uv_timer_t *)handle)->timer_cb, PHASE_TIMERS);
  else if (handle->type == UV_IDLE)
    WRAP_FIELD(((uv_idle_t *)handle)->idle_cb, PHASE_IDLE);
  else if (handle->type == UV_PREPARE)
    WRAP_FIELD(((uv_prepare_t *)handle)->prepare_cb, PHASE_PREPARE);
  else if (handle->type == UV_CHECK)
    WRAP_FIELD(((uv_check_t *)handle)->check_cb, PHASE_CHECK);
}

void callbacks_check_wrapped(const uv_loop_t *uv) {
  if (options.is_on_demand) {
    UV_FOR_EACH_HANDLE (handle, uv) {
      wrap_handle(handle);
    }
  }
  const uv_timer_t *timer = uv_earliest_timer(uv);
  if ((timer && !is_thunk((handle_callback)timer->timer_cb)) || !is_wrapped(&uv->idle_handles) ||
      !is_wrapped(&uv->prepare_handles) || !is_wrapped(&uv->check_handles))
    gap_report(GAP_PHASES, "libuv's functions are inlined into the program; "
                           "build it without link-time optimization, or link libuv dynamically");
}

void callbacks_report_gaps(void) {
  if (ran_out)
    gap_report(GAP_PHASES, "the program has over 1024 different callback functions");
}

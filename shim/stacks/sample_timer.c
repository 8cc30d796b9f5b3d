// Raw system calls: libc's wrappers may allocate, and live in librt before glibc 2.34.
#include "stacks/sample_timer.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/clock.h"
#include "os/os_linux.h"
#include "raw_syscall.h"
#include "stacks/sampler.h"

static _Atomic int timer_count;
static _Atomic pid_t owner; // in any other process the same number is a timer of the host's
static bool is_on_alternate_stack;

int sample_timer_create(sample_timer *timer, pid_t tid, bool on_alternate_stack, unsigned ticks) {
  if (timer_count && on_alternate_stack != is_on_alternate_stack)
    return -EBUSY;
  is_on_alternate_stack = on_alternate_stack;
  if (!os_may(CALL_timer_create) || !os_may(CALL_timer_settime) || !os_may(CALL_timer_delete) ||
      !os_signal_take(on_alternate_stack))
    return -EPERM;
  // The kernel's struct sigevent, whose last field each C library names in its own way.
  struct {
    union sigval value;
    int number, notify, tid, unused[11];
  } event = {{.sival_int = OS_SAMPLE}, OS_SIGNAL, SIGEV_THREAD_ID, tid, {0}};
  int id = 0;
  // With its low bits clear, the clock counts whole ticks (CPUCLOCK_PROF), and so favours none. By
  // the exact one, the first tick after a wait would be chosen too seldom.
  clockid_t clock = os_thread_cpu_clock(tid) & (ticks ? ~3 : ~0);
  long error = RAW_SYSCALL(timer_create, clock, (long)&event, (long)&id);
  if (error)
    return (int)error;
  owner = getpid();
  timer_count++;
  *timer = id + 1;
  return 0;
}

// The vDSO answers this, as it does when libuv asks the same.
uint64_t sampler_tick(void) {
  static uint64_t tick;
  struct timespec resolution;
  if (!tick && clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) == 0 &&
      resolution.tv_nsec >= (long)MILLISECONDS(1))
    tick = resolution.tv_nsec;
  return tick;
}

int sample_timer_start(sample_timer *timer, unsigned ticks) {
  struct itimerspec soon = {
      .it_value = os_timespec(ticks ? ticks * sampler_tick() - sampler_tick() / 2 : 1)};
  int id = *timer - 1;
  return id < 0 ? -EINVAL : (int)RAW_SYSCALL(timer_settime, id, 0, (long)&soon);
}

void sample_timer_delete(sample_timer *timer) {
  int id = *timer && owner == getpid() ? atomic_exchange(timer, 0) - 1 : -1;
  if (id < 0)
    return;
  if (os_may(CALL_timer_delete))
    RAW_SYSCALL(timer_delete, id);
  timer_count--;
}

void sample_timers_after_fork(void) {
  timer_count = 0;
}

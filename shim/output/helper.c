#include "output/helper.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "attach/door.h"
#include "measure/clock.h"
#include "output/options.h"
#include "output/report.h"
#include "output/session.h"
#include "output/trace.h"
#include "signatures.h"
#include "stacks/sample_signal.h"
#include "watch/watchdog.h"

#define REPORT_PERIOD MILLISECONDS(200)
#define FLUSH_PATIENCE MILLISECONDS(2000)

_Atomic bool helper_is_parked;

static pthread_t helper;
static _Atomic pid_t helper_id;
static _Atomic uint32_t flushes_asked;
static _Atomic uint32_t flushes_done;
static _Atomic enum process_ending ending_asked;

void helper_unpark(void) {
  if (atomic_exchange(&helper_is_parked, false))
    sample_signal_wake_helper();
}

// Parking is announced a tick ahead, so that a loop's check of the flag needs no memory fence.
static uint64_t choose_sleep(struct watchdog_plan plan, uint64_t until_report, int wake_signal) {
  bool may_park = !plan.loops_are_active && wake_signal;
  bool was_parked = atomic_exchange(&helper_is_parked, may_park);
  uint64_t sleep = may_park && was_parked ? REPORT_PERIOD : plan.tick;
  sleep = plan.next_look < sleep ? plan.next_look : sleep;
  return until_report < sleep ? until_report : sleep;
}

static void finish_flush(uint32_t number) {
  flushes_done = number;
  os_wake(&flushes_done);
}

static void serve(void) {
  uint64_t next_report = 0;
  for (;;) {
    uint32_t asked = flushes_asked;
    enum process_ending ending = asked != flushes_done ? ending_asked : ENDING_NONE;
    if (ending == ENDING_NONE && door_has_closed())
      ending = ENDING_DETACH;
    int wake_signal = sample_signal();
    uint64_t next_stand_in = stand_ins_look();
    struct watchdog_plan plan = watchdog_look(ending != ENDING_NONE);
    plan.next_look = next_stand_in < plan.next_look ? next_stand_in : plan.next_look;
    uint64_t now = os_monotonic_ns();
    if (now >= next_report || ending != ENDING_NONE) {
      report_period(ending);
      next_report = now + REPORT_PERIOD;
    } else {
      trace_collect();
    }
    if (ending == ENDING_EXIT || ending == ENDING_DETACH)
      return;
    if (ending != ENDING_NONE)
      finish_flush(asked);
    watchdog_sleep(choose_sleep(plan, clock_between(os_monotonic_ns(), next_report), wake_signal),
                   wake_signal);
  }
}

static void serve_on_demand(void) {
  trace_collect(); // the command needs the process's event first
  flushes_done = flushes_asked;
  session_resume();
  serve();
  session_suspend();
  thread_free_retired(watchdog_retire);
}

void helper_record(void) {
  sample_signal_set_helper(os_thread_id());
  if (options.is_on_demand)
    session_renew();
  if (trace_open()) {
    report_start();
    watchdog_start();
    if (options.is_on_demand)
      serve_on_demand();
    else
      serve();
    trace_close();
  } else {
    session_give_up();
  }
  helper_is_parked = false;
  sample_signal_set_helper(0);
  finish_flush(UINT32_MAX);
}

static void *run(void *unused) {
  (void)unused;
  helper_id = os_thread_id();
  if (options.is_on_demand) {
    door_serve();
  } else {
    os_name_thread(ATTACH_THREAD_RECORDING);
    helper_record();
  }
  return NULL;
}

bool helper_start(void) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous); // the host's signals are for the host's threads
  bool started = pthread_create(&helper, NULL, run, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return started;
}

void helper_flush(enum process_ending ending) {
  ending_asked = ending;
  uint32_t number = ++flushes_asked;
  sample_signal_wake_helper();
  uint64_t deadline = os_monotonic_ns() + FLUSH_PATIENCE;
  for (uint32_t done; (done = flushes_done) < number && os_monotonic_ns() < deadline;)
    os_wait(&flushes_done, done, clock_between(os_monotonic_ns(), deadline));
}

bool helper_join(void) {
  enum { ATTEMPTS = 1000 };
  if (flushes_done != UINT32_MAX || pthread_join(helper, NULL) != 0)
    return false;
  // The kernel counts a thread for a moment after it can be joined.
  struct os_usage usage;
  for (int i = 0; i < ATTEMPTS && os_thread_usage(helper_id, &usage); i++)
    nanosleep(&(struct timespec){.tv_nsec = MICROSECONDS(100)}, NULL);
  return true;
}

void helper_forget(void) {
  helper_is_parked = false;
  flushes_asked = 0;
  flushes_done = 0;
}

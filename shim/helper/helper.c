#include "helper/helper.h"

#include <pthread.h>
#include <signal.h>

#include "core/clock.h"
#include "core/gaps.h"
#include "core/options.h"
#include "core/rouse.h"
#include "helper/probe.h"
#include "helper/report.h"
#include "helper/scripts.h"
#include "helper/session.h"
#include "helper/tail.h"
#include "helper/trace.h"
#include "helper/watchdog.h"
#include "signatures.h"

#define REPORT_PERIOD MILLISECONDS(200)
#define PATIENCE MILLISECONDS(2000)
#define PROD_INTERVAL MILLISECONDS(10)

// Near a limit on processes, the helper's place could be what a child of the host's needs. Node
// starts a dozen threads.
enum { STACK_SIZE = 512 << 10, SPARE_THREADS = 24 };

enum stage { ABSENT, STARTING, SETTLED, FINISHED };

const struct on_demand *helper_on_demand;

static pthread_t helper;
static _Atomic pid_t helper_id;
static _Atomic uint32_t stage;
static _Atomic uint32_t flushes_asked;
static _Atomic uint32_t flushes_done;
static _Atomic enum process_ending ending_asked;
static _Atomic bool is_doomed;

// Parking is announced a tick ahead, so that a loop's check of the flag needs no memory fence.
static uint64_t choose_sleep(struct watchdog_plan plan, uint64_t until_report) {
  bool may_park = !plan.loops_are_active && !tail_is_watching_jobs() && os_can_end_sleep();
  bool was_parked = atomic_exchange(&helper_is_parked, may_park);
  uint64_t sleep = may_park && was_parked ? REPORT_PERIOD : plan.tick;
  sleep = plan.next_look < sleep ? plan.next_look : sleep;
  return until_report < sleep ? until_report : sleep;
}

static void announce(_Atomic uint32_t *word, uint32_t value) {
  if (atomic_exchange(word, value) != value)
    os_wake(word);
}

static struct watchdog_plan look(bool is_last) {
  if (options.probe)
    return (struct watchdog_plan){.tick = REPORT_PERIOD, .next_look = probe_look()};
  uint64_t next_proxy = options.is_on_demand ? helper_on_demand->look() : UINT64_MAX;
  struct watchdog_plan plan = watchdog_look(is_last);
  plan.next_look = next_proxy < plan.next_look ? next_proxy : plan.next_look;
  return plan;
}

static void serve(void) {
  uint64_t next_report = 0;
  for (;;) {
    uint32_t asked = flushes_asked;
    enum process_ending ending = atomic_exchange(&ending_asked, ENDING_NONE);
    if (ending == ENDING_NONE && options.is_on_demand && helper_on_demand->is_over())
      ending = ENDING_DETACH;
    bool is_last = atomic_exchange(&is_doomed, false) || ending != ENDING_NONE;
    struct watchdog_plan plan = look(is_last);
    uint64_t now = os_monotonic_ns();
    if (tail_wants_period() || now >= next_report || is_last) {
      report_period(ending);
      next_report = now + REPORT_PERIOD;
    } else {
      tail_look();
    }
    if (ending != ENDING_NONE && ending != ENDING_EXEC)
      return;
    announce(&flushes_done, asked);
    watchdog_sleep(choose_sleep(plan, clock_between(os_monotonic_ns(), next_report)));
  }
}

static void serve_on_demand(void) {
  trace_collect(); // the command needs the process's event first
  flushes_done = flushes_asked;
  ending_asked = ENDING_NONE;
  session_resume(helper_on_demand->open_threads);
  serve();
  session_suspend();
  thread_free_retired(watchdog_retire);
}

static void serve_from_start(void) {
  if (!os_has_spare_threads(SPARE_THREADS)) {
    gap_report(GAP_REST, "the recording ended at once, to leave the program all of its threads; "
                         "raise the limit on processes (ulimit -u, TasksMax or pids.max)");
    session_give_up();
    ending_asked = ENDING_DETACH;
  }
  helper_settle();
  serve();
}

void helper_record(void) {
  if (options.is_on_demand)
    session_renew();
  if (trace_open()) {
    report_start();
    watchdog_start();
    tail_start();
    if (options.is_on_demand)
      serve_on_demand();
    else
      serve_from_start();
    trace_close();
    scripts_forget();
  } else {
    session_give_up();
  }
  helper_is_parked = false;
  announce(&flushes_done, UINT32_MAX);
}

void helper_settle(void) {
  announce(&stage, SETTLED);
}

void helper_run(void) {
  helper = pthread_self();
  helper_id = os_thread_id();
  os_become_helper();
  if (options.is_on_demand && helper_on_demand) {
    helper_on_demand->serve();
  } else if (options.is_on_demand) {
    warn(NOT_RECORDING "this build cannot be attached to later. Unset UVSCOPE_START.");
    session_give_up();
  } else {
    os_name_thread(ATTACH_THREAD_RECORDING);
    helper_record();
    thread_retire_all();
  }
  os_forget_helper();
  announce(&stage, FINISHED);
}

static void *run(void *unused) {
  helper_run();
  return unused;
}

// The usual stack is 8 MB, which would count against the limits on addresses and on locked memory.
// A forked child uses its parent's again.
static bool give_stack(pthread_attr_t *attributes) {
  enum { LARGEST_PAGE = 64 << 10 };
  static void *stack;
  static size_t size;
  if (!stack) {
    size = (STACK_SIZE + os_stack_overhead()) / LARGEST_PAGE * LARGEST_PAGE;
    stack = os_stack_alloc(size);
  }
  return stack && pthread_attr_setstack(attributes, stack, size) == 0;
}

bool helper_start(void) {
  sigset_t all;
  sigset_t previous;
  pthread_attr_t attributes;
  pthread_t thread;
  sigfillset(&all);
  pthread_attr_init(&attributes);
  pthread_sigmask(SIG_SETMASK, &all, &previous); // the host's signals are for the host's threads
  helper_id = 0;
  bool started = give_stack(&attributes) && pthread_create(&thread, &attributes, run, NULL) == 0;
  if (started)
    atomic_compare_exchange_strong(&stage, &(uint32_t){ABSENT}, STARTING);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

bool helper_exists(void) {
  return stage != ABSENT;
}

void helper_await_settled(void) {
  if (stage == STARTING)
    os_await(&stage, SETTLED, PATIENCE);
}

void helper_flush(enum process_ending ending) {
  if (ending != ENDING_NONE)
    ending_asked = ending;
  uint32_t number = ++flushes_asked;
  os_end_sleep();
  os_await(&flushes_done, number, PATIENCE);
}

void helper_end_period(void) {
  is_doomed = true;
  helper_flush(ENDING_NONE);
}

// One that waits for `uvscope attach` can miss a prod.
static bool await_finish(void) {
  for (uint64_t waited = 0; waited < PATIENCE && stage != ABSENT && stage != FINISHED;
       waited += PROD_INTERVAL) {
    os_end_sleep();
    os_await(&stage, FINISHED, PROD_INTERVAL);
  }
  return stage == FINISHED;
}

bool helper_join(void) {
  enum { ATTEMPTS = 1000 };
  if (await_finish() && atomic_exchange(&stage, ABSENT) == FINISHED)
    pthread_join(helper, NULL);
  // The kernel counts a thread for a moment after it can be joined.
  struct os_usage usage;
  for (int i = 0; stage == ABSENT && i < ATTEMPTS && os_thread_usage(helper_id, &usage); i++)
    os_sleep(MICROSECONDS(100));
  return stage == ABSENT;
}

void helper_forget(void) {
  os_forget_helper();
  stage = ABSENT;
  helper_is_parked = false;
  flushes_asked = 0;
  flushes_done = 0;
  ending_asked = ENDING_NONE;
}

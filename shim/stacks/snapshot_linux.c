// A running thread copies itself, in the handler of a CPU timer. A sleeping one is read from /proc.
#include <pthread.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "stacks/proc_thread.h"
#include "stacks/sample_signal.h"
#include "stacks/snapshot.h"
#include "stacks/system_calls.h"

// How long a span may have run before its first sample is asked for.
enum { FIRST_REQUEST_DELAY_NS = 100000000, HANDLER_WAIT_NS = 100000 };

enum { SLEEP_ATTEMPTS = 3, BLOCKED_FOR_GOOD = 10, MAX_GUESTS = 2048 };

// The records that the helper opened, to which their threads have no pointer yet.
static struct sampler_thread *_Atomic guests[MAX_GUESTS];
static atomic_size_t guests_end;
static atomic_int handlers_running;

static bool may_signal;

static struct sampler_thread *begin_capture(void) {
  if (sampler_self && advance(sampler_self, ARMED, CAPTURING))
    return sampler_self;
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
    sampler_capture_state(thread);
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

void snapshot_load(void) {
  sample_signal_load(on_timer);
  may_signal = kernel_defers_timers();
  if (!may_signal)
    sampler_gaps[SAMPLER_RUNNING_THREADS] =
        "Code that is running has no stacks, because on this kernel a sampling signal could "
        "interrupt a system call; use a newer Linux.";
  char probe;
  if (os_read_memory((uintptr_t)&may_signal, &probe, sizeof probe) != sizeof probe)
    sampler_gaps[SAMPLER_NATIVE_STACKS] =
        "There are no stacks, because a sandbox or an emulator refuses process_vm_readv; allow "
        "that system call, or run natively.";
}

void snapshot_identify(struct sampler_thread *thread) {
  thread->tid = os_thread_id();
  thread->control_block = (uintptr_t)pthread_self();
  pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
}

void snapshot_after_fork(void) {
  sample_signal_after_fork();
  handlers_running = 0;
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

void snapshot_forget(struct sampler_thread *thread) {
  for (size_t i = 0; thread && i < guests_end; i++) {
    if (guests[i] != thread)
      continue;
    guests[i] = NULL;
    while (handlers_running) // one may have read the pointer
      os_sleep(HANDLER_WAIT_NS, 0);
  }
}

bool snapshot_disarm(struct sampler_thread *thread) {
  sample_timer_stop(thread->timer);
  thread->may_have_signal |= thread->timer && thread->stage == ARMED;
  thread->timer = 0;
  return advance(thread, ARMED, IDLE) || thread->stage == IDLE;
}

static uint64_t cpu_time(const struct sampler_thread *thread) {
  struct timespec time = {0};
  clock_gettime(thread->cpu_clock, &time);
  return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

// That the thread sleeps is true, but the call and the registers are the emulator's own.
static bool capture_emulated_sleep(struct capture *capture) {
  sampler_gaps[SAMPLER_SLEEPING_THREADS] =
      "Waits in system calls have no stacks, because the process runs in an emulator; run it on "
      "the processor that it was built for.";
  capture->registers.known = 0;
  capture->call = "";
  capture->subject[0] = '\0';
  return true;
}

// False if the thread has run since `cpu_before`, so that the copy may be torn.
static bool capture_sleep(struct sampler_thread *thread, const struct thread_sleep *sleep,
                          uint64_t cpu_before) {
  struct capture *capture = &thread->capture;
  capture->registers = (struct registers){0};
  registers_set(&capture->registers, CPU_SP, sleep->sp);
  registers_set(&capture->registers, CPU_PC, sleep->pc);
  sampler_capture_state(thread);
  if (proc_thread_is_emulated())
    return capture_emulated_sleep(capture);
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
      sampler_gaps[SAMPLER_SLEEPING_THREADS] =
          "Waits in system calls have no stacks, because /proc is closed to a process that has "
          "changed its user; start it as the user that it runs as.";
    if (activity != THREAD_ASLEEP)
      return false;
    if (!snapshot_disarm(thread))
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
  // The thread may have blocked it just after a timer was set. Not every Linux takes a signal back
  // when its timer is deleted.
  if (is_blocked && thread->may_have_signal)
    sample_signal_discard();
  thread->may_have_signal = false;
  thread->times_blocked = is_blocked ? thread->times_blocked + 1 : 0;
  if (thread->times_blocked == BLOCKED_FOR_GOOD)
    sampler_gaps[SAMPLER_RUNNING_THREADS] =
        "Some running code has no stacks, because its thread blocks "
        "the sampling signal; unblock SIGURG there.";
  return !is_blocked;
}

static bool arm(struct sampler_thread *thread) {
  if (!may_signal)
    return false;
  if (sample_signal_ran_out())
    sampler_gaps[SAMPLER_RUNNING_THREADS] =
        "Some running code has no stacks, because the program uses SIGURG and the middle real-time "
        "signals; leave one of them at its default.";
  int signo = sample_signal_held();
  if (!signo || !can_receive(thread, signo))
    return false;
  thread->stage = ARMED;
  thread->timer = sample_timer_start(thread->tid, thread->cpu_clock);
  return thread->timer || !snapshot_disarm(thread);
}

// An earlier timer is replaced, not awaited: it is gone if the signal was yielded.
bool snapshot_request(struct sampler_thread *thread) {
  return try_sleeping(thread) || !snapshot_disarm(thread) || arm(thread);
}

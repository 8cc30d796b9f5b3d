// A running thread copies itself, in the handler of a CPU timer. A sleeping one is read from /proc.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "os/os_linux.h"
#include "stacks/proc_thread.h"
#include "stacks/sample_timer.h"
#include "stacks/signal_stack.h"
#include "stacks/snapshot.h"
#include "stacks/system_calls.h"

// How long a span may have run before its first sample is asked for.
enum { FIRST_REQUEST_DELAY_NS = 100000000, HANDLER_WAIT_NS = 100000 };

// After a thread with no known alternate stack was asked for, all use their own for this long.
enum { OWN_STACKS_NS = 1500000000 };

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
    os_end_sleep();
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

// NULL where the next try may do better, or the thread is gone.
static const char *gap_for_timer(int error) {
  if (!error || error == -EBUSY || error == -EINVAL || error == -ESRCH)
    return NULL;
  return error == -EAGAIN
             ? "Code that is running has no stacks, because the process may not have a signal "
               "pending; raise RLIMIT_SIGPENDING (ulimit -i, or LimitSIGPENDING)."
             : "Code that is running has no stacks, because a sandbox forbids timer_create; allow "
               "that system call with timer_settime and timer_delete (systemd has them in @timer).";
}

void snapshot_load(void) {
  os_signal_on(OS_SAMPLE, on_timer);
  may_signal = kernel_defers_timers();
  if (!os_may(CALL_timer_create))
    sampler_gaps[GAP_RUNNING_STACKS] = gap_for_timer(-EPERM);
  if (!may_signal)
    sampler_gaps[GAP_RUNNING_STACKS] =
        "Code that is running has no stacks, because on this kernel a sampling signal could "
        "interrupt a system call; use a newer Linux.";
}

void snapshot_identify(struct sampler_thread *thread) {
  thread->tid = os_thread_id();
  thread->control_block = (uintptr_t)pthread_self();
}

void snapshot_claim(struct sampler_thread *thread) {
  thread->signal_stack_size = signal_stack_provide();
}

// The helper makes a timer, looks at the size and then starts the timer. So either it sees the
// change, or the timer is gone before the stack changes.
int snapshot_change_signal_stack(const stack_t *wanted, stack_t *previous,
                                 signal_stack_call *call) {
  struct sampler_thread *thread = wanted ? sampler_self : NULL;
  if (thread) {
    thread->signal_stack_size = STACK_CHANGING;
    sample_timer_delete(&thread->timer);
  }
  int result = signal_stack_change(wanted, previous, call);
  int error = errno;
  if (thread)
    snapshot_claim(thread);
  errno = error;
  return result;
}

void snapshot_after_fork(void) {
  sample_timers_after_fork();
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
  thread->signal_stack_size = STACK_UNKNOWN;
  thread->has_had_isolate = isolate != NULL;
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
      os_sleep(HANDLER_WAIT_NS);
  }
}

bool snapshot_disarm(struct sampler_thread *thread) {
  thread->was_unanswered |= thread->timer && thread->stage == ARMED && !thread->is_patient;
  sample_timer_delete(&thread->timer);
  return advance(thread, ARMED, IDLE) || thread->stage == IDLE;
}

static uint64_t cpu_time(const struct sampler_thread *thread) {
  uint64_t cpu;
  os_cpu_of_thread(thread->tid, &cpu);
  return cpu;
}

static bool capture_bare_sleep(struct capture *capture) {
  capture->registers.known = 0;
  capture->call = "";
  capture->subject[0] = '\0';
  return true;
}

// That the thread sleeps is true, but the call and the registers are the emulator's own.
static bool capture_emulated_sleep(struct capture *capture) {
  sampler_gaps[GAP_SLEEPING_STACKS] =
      "Waits in system calls have no stacks, because the process runs in an emulator; run it on "
      "the processor that it was built for.";
  return capture_bare_sleep(capture);
}

// False if the thread has run since `cpu_before`, so that the copy may be torn. `sleep` is NULL
// where /proc tells only that it sleeps.
static bool capture_sleep(struct sampler_thread *thread, const struct thread_sleep *sleep,
                          uint64_t cpu_before) {
  struct capture *capture = &thread->capture;
  capture->registers = (struct registers){0};
  registers_set(&capture->registers, CPU_SP, sleep ? sleep->sp : 0);
  registers_set(&capture->registers, CPU_PC, sleep ? sleep->pc : 0);
  sampler_capture_state(thread);
  if (!sleep)
    return capture_bare_sleep(capture);
  if (proc_thread_is_emulated())
    return capture_emulated_sleep(capture);
  uint64_t busy_ns = capture->time - thread->first_request + FIRST_REQUEST_DELAY_NS;
  capture->call =
      system_call_describe(thread->tid, sleep, busy_ns, capture->subject, sizeof capture->subject);
  return cpu_time(thread) == cpu_before;
}

static bool is_sleeping(char state) {
  return state == 'S' || state == 'D';
}

// True if there is a capture now, or is about to be.
static bool try_sleeping(struct sampler_thread *thread) {
  for (int attempt = 0; attempt < SLEEP_ATTEMPTS; attempt++) {
    struct thread_sleep sleep;
    uint64_t cpu_before = cpu_time(thread);
    enum thread_activity activity = proc_thread_activity(thread->tid, &sleep);
    if (activity == THREAD_HIDDEN)
      sampler_gaps[GAP_SLEEPING_STACKS] =
          "Waits in system calls have no stacks, because /proc is closed to a process that has "
          "changed its user; start it as the user that it runs as.";
    if (activity == THREAD_UNLISTED)
      sampler_gaps[GAP_SLEEPING_STACKS] = "Waits in system calls have no stacks, because /proc "
                                          "does not show the process's threads; "
                                          "mount it in the process's own root and pid namespace.";
    bool is_hidden_sleep = activity == THREAD_HIDDEN && is_sleeping(proc_thread_state(thread->tid));
    if (activity != THREAD_ASLEEP && !is_hidden_sleep)
      return false;
    if (!snapshot_disarm(thread))
      return true;
    if (capture_sleep(thread, is_hidden_sleep ? NULL : &sleep, cpu_before))
      return advance(thread, IDLE, READY);
  }
  return false;
}

// Only a raw system call can block the signal, so this is asked only of a thread that was silent.
static bool can_receive(struct sampler_thread *thread) {
  thread->was_unanswered =
      thread->was_unanswered && proc_thread_blocks_signal(thread->tid, OS_SIGNAL);
  thread->times_blocked = thread->was_unanswered ? thread->times_blocked + 1 : 0;
  if (thread->times_blocked == BLOCKED_FOR_GOOD)
    sampler_gaps[GAP_RUNNING_STACKS] =
        "Some running code has no stacks, because its thread blocks the C library's own signals; "
        "block signals through pthread_sigmask.";
  return !thread->was_unanswered;
}

static uint64_t own_stacks_until;

// A thread that has run no code of ours may have an alternate stack that is too small.
static bool should_use_alternate_stack(const struct sampler_thread *thread) {
  uint64_t now = os_monotonic_ns();
  if (thread->signal_stack_size == STACK_UNKNOWN && !signal_stack_is_relied_on())
    own_stacks_until = now + OWN_STACKS_NS;
  return now >= own_stacks_until;
}

static bool has_room(const struct sampler_thread *thread, size_t size, bool on_alternate_stack) {
  bool is_unknown = size == STACK_UNKNOWN;
  return (is_unknown || signal_stack_is_enough(size)) &&
         ((on_alternate_stack && !is_unknown) ||
          signal_stack_own_has_room(thread->tid, thread->control_block));
}

static bool arm(struct sampler_thread *thread, unsigned ticks) {
  if (!may_signal || !can_receive(thread))
    return false;
  bool on_alternate_stack = should_use_alternate_stack(thread);
  int error = sample_timer_create(&thread->timer, thread->tid, on_alternate_stack, ticks);
  thread->is_patient = ticks;
  const char *gap = gap_for_timer(error);
  size_t size = thread->signal_stack_size;
  if (!error && !has_room(thread, size, on_alternate_stack))
    gap = "Some running code has no stacks, because its thread has too little stack for a signal; "
          "allow sigaltstack, and give that call 64 KB or more if the program uses it.";
  thread->stage = ARMED;
  error = gap || size == STACK_CHANGING ? -EBUSY : sample_timer_start(&thread->timer, ticks);
  gap = gap ? gap : gap_for_timer(error);
  if (gap)
    sampler_gaps[GAP_RUNNING_STACKS] = gap;
  return !error || !snapshot_disarm(thread);
}

// An earlier timer is replaced, not awaited: it is gone if the thread changed its alternate stack.
bool snapshot_request(struct sampler_thread *thread, bool can_read_memory) {
  return try_sleeping(thread) || !snapshot_disarm(thread) || (can_read_memory && arm(thread, 0));
}

// The room on a thread's own stack is known only for the moment.
bool sampler_can_wait(const struct sampler_thread *thread) {
  return thread && sampler_tick() && thread->signal_stack_size != STACK_UNKNOWN &&
         os_monotonic_ns() >= own_stacks_until;
}

bool snapshot_request_later(struct sampler_thread *thread, unsigned ticks) {
  return !snapshot_disarm(thread) || arm(thread, ticks);
}

bool snapshot_request_if_asleep(struct sampler_thread *thread) {
  return try_sleeping(thread);
}

#include "stacks/sample_signal.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/os.h"

enum { MAX_TIMERS = 256, REAL_TIME_CANDIDATES = 4, WAIT_STEP_NS = 50000, WAIT_STEPS = 1000 };

// The host installs its disposition a moment after it announces one. Until then the signal only
// looks free.
static const uint64_t QUARANTINE_NS = 1000000000;

static int (*libc_sigaction)(int signo, const struct sigaction *action, struct sigaction *old);
static void (*timer_callback)(const ucontext_t *context);
static atomic_int held;      // the signal, or 0
static atomic_int owner;     // the process that `held` was taken in
static atomic_int helper;    // its thread id
static atomic_int senders;   // threads between reading `held` and acting on it
static atomic_int listening; // what the helper may have unblocked; 0 once it is awake
static atomic_bool ran_out;
static atomic_int timers[MAX_TIMERS]; // kernel ids plus one
static _Atomic uint64_t claimed_until[NSIG];

static void hand_back(int signo);

static void on_signal(int signo, siginfo_t *info, void *context) {
  int saved_errno = errno;
  if (os_thread_id() == helper) {
    listening = 0;
    if (info->si_code != SI_TKILL || info->si_pid != getpid())
      hand_back(signo);
  } else if (info->si_code == SI_TIMER && timer_callback) {
    timer_callback(context);
  }
  errno = saved_errno;
}

void sample_signal_load(void (*on_timer)(const ucontext_t *context)) {
  timer_callback = on_timer;
  libc_sigaction = dlsym(RTLD_NEXT, "sigaction");
}

static bool has_handler(int signo, void (*handler)(int)) {
  struct sigaction action;
  return libc_sigaction(signo, NULL, &action) == 0 && action.sa_handler == handler;
}

static void set_handler(int signo, void (*handler)(int)) {
  libc_sigaction(signo, &(struct sigaction){.sa_handler = handler}, NULL);
}

static bool is_ours(int signo) {
  struct sigaction action;
  return libc_sigaction(signo, NULL, &action) == 0 && action.sa_sigaction == on_signal;
}

static bool install(int signo) {
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
  sigfillset(&action.sa_mask);
  return libc_sigaction(signo, &action, NULL) == 0;
}

static bool take(int signo) {
  return os_monotonic_ns() >= claimed_until[signo] && has_handler(signo, SIG_DFL) && install(signo);
}

static int take_any(void) {
  if (take(SIGURG))
    return SIGURG;
  // Programs take real-time signals from either end of the range.
  int middle = (SIGRTMIN + SIGRTMAX) / 2;
  for (int signo = middle; signo < middle + REAL_TIME_CANDIDATES; signo++)
    if (take(signo))
      return signo;
  return 0;
}

static void stop_all_timers(void) {
  for (int timer = 1; timer <= MAX_TIMERS; timer++)
    sample_timer_stop(timer);
}

int sample_signal(void) {
  if (!libc_sigaction)
    return 0;
  senders++;
  int signo = held;
  if (!signo || !is_ours(signo)) {
    stop_all_timers();
    owner = getpid();
    held = signo = take_any();
    ran_out = !signo;
  }
  listening = signo;
  senders--;
  return signo;
}

int sample_signal_held(void) {
  int signo = held;
  return signo && is_ours(signo) ? signo : 0;
}

bool sample_signal_ran_out(void) {
  return ran_out;
}

void sample_signal_set_helper(pid_t tid) {
  helper = tid;
}

static void send_to_helper(int signo) {
  if (signo && helper)
    syscall(SYS_tgkill, getpid(), (pid_t)helper, signo);
}

void sample_signal_wake_helper(void) {
  int saved_errno = errno;
  senders++;
  send_to_helper(held);
  senders--;
  errno = saved_errno;
}

// Bounded, because the caller may be a handler that interrupted the very thread it waits for.
static void wait_while(const atomic_int *value, bool equals, int other) {
  for (int step = 0; step < WAIT_STEPS && (*value == other) == equals; step++)
    nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
}

static void restore_default(int signo) {
  if (is_ours(signo)) {
    set_handler(signo, SIG_IGN); // discards what is pending, on every thread
    set_handler(signo, SIG_DFL);
  }
}

// The process's signal comes to the helper only if the host blocks it, to read it with signalfd or
// sigwait. So it is the host's after all, and is sent again.
static void hand_back(int signo) {
  claimed_until[signo] = UINT64_MAX;
  held = 0;
  stop_all_timers();
  restore_default(signo);
  kill(getpid(), signo);
}

void sample_signal_discard(void) {
  senders++;
  int signo = sample_signal_held();
  if (signo) {
    set_handler(signo, SIG_IGN);
    install(signo);
  }
  senders--;
}

void sample_signal_release(void) {
  senders++;
  int signo = atomic_exchange(&held, 0);
  wait_while(&senders, false, 1);
  stop_all_timers();
  if (signo)
    restore_default(signo);
  listening = 0;
  senders--;
}

static void give_up(int signo) {
  wait_while(&senders, false, 0);
  stop_all_timers();
  // The helper must not sleep on with the signal unblocked, where it would take the host's.
  if (helper && os_thread_id() != helper && is_ours(signo)) {
    send_to_helper(signo);
    wait_while(&listening, true, signo);
  }
  restore_default(signo);
}

void sample_signal_yield(int signo) {
  if (signo != SIGURG && (signo < SIGRTMIN || signo >= NSIG))
    return;
  if (owner && owner != getpid())
    return;
  int saved_errno = errno;
  if (claimed_until[signo] != UINT64_MAX)
    claimed_until[signo] = os_monotonic_ns() + QUARANTINE_NS;
  wait_while(&senders, false, 0); // the helper may be taking it right now
  int expected = signo;
  if (atomic_compare_exchange_strong(&held, &expected, 0))
    give_up(signo);
  errno = saved_errno;
}

// The handler is inherited. Timers, pending signals and the helper are not.
void sample_signal_after_fork(void) {
  owner = getpid();
  helper = senders = listening = 0;
  for (int i = 0; i < MAX_TIMERS; i++)
    timers[i] = 0;
}

// Raw system calls: libc's wrappers may allocate, and live in librt before glibc 2.34.
static int create_timer(int signo, pid_t tid, clockid_t cpu_clock) {
  // The kernel's struct sigevent, whose last field each C library names in its own way.
  struct {
    union sigval value;
    int signo, notify, tid, unused[11];
  } event = {.signo = signo, .notify = SIGEV_THREAD_ID, .tid = tid};
  int id;
  if (syscall(SYS_timer_create, cpu_clock, &event, &id) != 0)
    return -1;
  if (syscall(SYS_timer_settime, id, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0)
    return id;
  syscall(SYS_timer_delete, id);
  return -1;
}

int sample_timer_start(pid_t tid, clockid_t cpu_clock) {
  int slot = 0;
  while (slot < MAX_TIMERS && timers[slot])
    slot++;
  senders++;
  int signo = held;
  int id = signo && slot < MAX_TIMERS ? create_timer(signo, tid, cpu_clock) : -1;
  if (id >= 0)
    timers[slot] = id + 1;
  senders--;
  return id >= 0 ? slot + 1 : 0;
}

void sample_timer_stop(int timer) {
  int id = timer ? atomic_exchange(&timers[timer - 1], 0) - 1 : -1;
  if (id >= 0)
    syscall(SYS_timer_delete, id);
}

// The C library's private signal is the one that no program can notice. glibc sends it to spread a
// change of user (nptl/nptl_setxid.c) and musl to cancel a thread, both with tgkill, so a timer's
// or a queued one can only be ours. Their sigaction refuses it, hence the raw calls.
#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "os/os_linux.h"
#include "raw_syscall.h"

struct kernel_action {
  void (*handler)(int number, siginfo_t *info, void *context);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

static void (*_Atomic handlers[OS_MESSAGE_COUNT])(const ucontext_t *context);
static void (*_Atomic libc_handler)(int number, siginfo_t *info, void *context);
static _Atomic bool is_taken;

static _Atomic pid_t sleeper; // the helper, if it can be woken
static _Atomic bool is_woken;

#ifdef __x86_64__ // elsewhere the kernel has one. Unwinders know a signal frame by these bytes
enum { RESTORER_FLAG = 0x04000000 };
__attribute__((visibility("hidden"))) void os_signal_return(void);
__asm__(".text; nop; os_signal_return: mov $15, %rax; syscall");
#else
enum { RESTORER_FLAG = 0 };
#define os_signal_return NULL
#endif

static void on_signal(int number, siginfo_t *info, void *context) {
  if (info->si_code != SI_TIMER && info->si_code != SI_QUEUE) {
    if (libc_handler)
      libc_handler(number, info, context);
    return;
  }
  unsigned message = info->si_value.sival_int;
  int saved_errno = errno;
  if (message < OS_MESSAGE_COUNT && handlers[message])
    handlers[message](context);
  errno = saved_errno;
}

void os_signal_on(enum os_message message, void (*handler)(const ucontext_t *context)) {
  handlers[message] = handler;
}

bool os_signal_take(bool on_alternate_stack) {
  struct kernel_action now = {0};
  struct kernel_action ours = {
      on_signal, SA_SIGINFO | SA_RESTART | RESTORER_FLAG | (on_alternate_stack ? SA_ONSTACK : 0),
      os_signal_return, UINT64_MAX};
  if (RAW_SYSCALL(rt_sigaction, OS_SIGNAL, 0, (long)&now, sizeof now.mask) != 0)
    return false;
  if (now.handler == on_signal && now.flags == ours.flags)
    return true;
  if (now.handler != on_signal)
    libc_handler = (uintptr_t)now.handler > (uintptr_t)SIG_IGN ? now.handler : NULL;
  is_taken = RAW_SYSCALL(rt_sigaction, OS_SIGNAL, (long)&ours, 0, sizeof ours.mask) == 0;
  return is_taken;
}

bool os_signal_send(pid_t tid, enum os_message message) {
  siginfo_t info = {.si_signo = OS_SIGNAL, .si_code = SI_QUEUE};
  info.si_value.sival_int = message;
  return is_taken && os_may(CALL_rt_tgsigqueueinfo) &&
         RAW_SYSCALL(rt_tgsigqueueinfo, getpid(), tid, OS_SIGNAL, (long)&info) == 0;
}

void os_become_helper(void) {
  pid_t tid = os_thread_id();
  os_signal_take(true);
  os_list_own_threads();
  sleeper = os_signal_send(tid, OS_WAKE) ? tid : 0;
}

void os_forget_helper(void) {
  sleeper = 0;
  os_forget_own_threads();
}

bool os_can_end_sleep(void) {
  return sleeper && os_may(CALL_rt_tgsigqueueinfo);
}

void os_end_sleep(void) {
  pid_t tid = sleeper;
  is_woken = true;
  if (tid)
    os_signal_send(tid, OS_WAKE);
}

// The raw call writes back the time left, and after SIGSTOP restarts with it. libc hides that.
static uint64_t sleep_with(uint64_t duration, const uint64_t *mask) {
  struct timespec left = os_timespec(duration);
  uint64_t end = os_monotonic_ns() + duration;
  RAW_SYSCALL(ppoll, 0, 0, (long)&left, (long)mask, sizeof *mask);
  uint64_t left_ns = (uint64_t)left.tv_sec * 1000000000 + left.tv_nsec;
  if (left_ns < duration)
    return left_ns;
  // qemu-user writes nothing back after a signal, and the whole sleep would pass for a stop.
  uint64_t now = os_monotonic_ns();
  return end > now ? end - now : 0;
}

void os_sleep(uint64_t duration) {
  sleep_with(duration, NULL);
}

// The signal is held off from the look at the flag until the sleep has begun.
uint64_t os_sleep_lightly(uint64_t duration) {
  uint64_t all = UINT64_MAX;
  uint64_t usual;
  RAW_SYSCALL(rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&usual, sizeof all);
  uint64_t left = is_woken ? duration : sleep_with(duration, &usual);
  RAW_SYSCALL(rt_sigprocmask, SIG_SETMASK, (long)&usual, 0, sizeof all);
  is_woken = false;
  return left;
}

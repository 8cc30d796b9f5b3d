#include "stacks/signal_stack.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/os_linux.h"
#include "raw_syscall.h"

enum {
  OUR_SIZE = 256 << 10, // the host's own handlers may come to run on it
  AMPLE_SIZE = 64 << 10,
  HANDLER_NEED = 4096,
  BLOCK = 4096,
};

static THREAD_LOCAL void *ours;
static pthread_key_t exit_key;
static bool has_exit_key;

static stack_t in_force(void) {
  stack_t stack = {.ss_flags = SS_DISABLE};
  if (os_may(CALL_sigaltstack))
    RAW_SYSCALL(sigaltstack, 0, (long)&stack);
  return stack;
}

// Not when a recording ends: a runtime that found it there, as Go's does, goes on using it.
static void release(void *stack) {
  if (!os_may(CALL_sigaltstack) ||
      (in_force().ss_sp == stack &&
       RAW_SYSCALL(sigaltstack, (long)&(stack_t){.ss_flags = SS_DISABLE}) != 0))
    return;
  ours = NULL;
  os_stack_free(stack, OUR_SIZE);
}

static void create_exit_key(void) {
  has_exit_key = pthread_key_create(&exit_key, release) == 0;
}

static bool allocate(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_exit_key);
  if (!ours && has_exit_key && (ours = os_stack_alloc(OUR_SIZE)))
    pthread_setspecific(exit_key, ours);
  return ours != NULL;
}

size_t signal_stack_provide(void) {
  stack_t stack = in_force();
  if (!(stack.ss_flags & SS_DISABLE))
    return stack.ss_size;
  if (!os_may(CALL_sigaltstack) || !allocate())
    return 0;
  stack = (stack_t){.ss_sp = ours, .ss_size = OUR_SIZE};
  return RAW_SYSCALL(sigaltstack, (long)&stack) == 0 ? OUR_SIZE : 0;
}

int signal_stack_change(const stack_t *wanted, stack_t *previous, signal_stack_call *call) {
  int result = call(wanted, previous);
  if (result == 0 && previous && ours && previous->ss_sp == ours)
    *previous = (stack_t){.ss_flags = SS_DISABLE};
  return result;
}

static size_t frame_size(void) {
  enum { MINIMUM_SIZE_ENTRY = 51, USUAL_MOST = 4096 }; // AT_MINSIGSTKSZ, from Linux 5.14
  size_t size = getauxval(MINIMUM_SIZE_ENTRY);
  return size ? size : USUAL_MOST;
}

static bool is_for_crashes(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
         number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

// The C library refuses to tell of its own signals.
bool signal_stack_is_relied_on(void) {
  struct sigaction action;
  for (int number = 1; number < NSIG; number++)
    if (!is_for_crashes(number) && sigaction(number, NULL, &action) == 0 &&
        action.sa_flags & SA_ONSTACK && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN)
      return true;
  return false;
}

// How deep the host's handlers go is unknown, and ours would come on top.
bool signal_stack_is_enough(size_t size) {
  return size >= AMPLE_SIZE ||
         (size >= 2 * frame_size() + HANDLER_NEED && !signal_stack_is_relied_on());
}

// glibc's control block lies at the top of a thread's stack, and holds the start and size of that
// stack and the size of its guard, in a row (nptl/descr.h).
static uintptr_t bottom_by_control_block(uintptr_t control_block) {
  enum { WORDS = 288, MOST_ABOVE = 16384 };
  uintptr_t words[WORDS];
  size_t count = os_read_memory(control_block, words, sizeof words) / sizeof *words;
  for (size_t i = 0; i + 2 < count; i++)
    if (words[i] > BLOCK && words[i] < control_block && words[i + 1] < words[i] &&
        words[i] + words[i + 1] - control_block < MOST_ABOVE && words[i + 2] < words[i + 1])
      return words[i] + words[i + 2];
  return 0;
}

// The program's path is the first thing that the kernel puts on the main stack.
static uintptr_t bottom_by_limit(void) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_STACK, &limit);
  uintptr_t top = getauxval(AT_EXECFN);
  return limit.rlim_cur < top ? (top - limit.rlim_cur + BLOCK) & -(uintptr_t)BLOCK : BLOCK;
}

// Stack that was never used is zero, or not there yet.
bool signal_stack_own_has_room(pid_t tid, uintptr_t control_block) {
  static const char zeros[BLOCK];
  char block[BLOCK];
  uintptr_t bottom = bottom_by_control_block(control_block);
  if (!bottom && tid == getpid())
    bottom = bottom_by_limit();
  for (size_t at = 0; bottom && at < frame_size() + (size_t)4 * HANDLER_NEED; at += BLOCK)
    if (memcmp(block, zeros, os_read_memory(bottom + at, block, BLOCK)) != 0)
      return false;
  return bottom != 0;
}

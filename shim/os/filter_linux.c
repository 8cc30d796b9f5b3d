// Keeps track of which system calls the process's seccomp filters let it survive.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "os/os_linux.h"
#include "sparse.h"

#define SAFE(...) true,
struct host_calls os_calls = {{HOST_CALLS(SAFE) true}};

static const char STATUS[] = "/proc/thread-self/status";

static unsigned users = FOR_FILES;
static bool is_known;
static bool is_untried; // there is a filter, and all calls are struck for want of a trial

void os_expect(bool is_on_demand, bool has_lttng) {
  users = (is_on_demand ? FOR_ON_DEMAND : FOR_FILES) | (has_lttng ? FOR_LTTNG : 0);
}

bool os_expects_lttng(void) {
  return users & FOR_LTTNG;
}

void os_adopt_calls(const struct host_calls *calls) {
  for (int i = 0; i < HOST_CALL_COUNT; i++)
    if (!calls->is_safe[i])
      __atomic_store_n(&os_calls.is_safe[i], false, __ATOMIC_SEQ_CST);
  is_known = true;
  if (!os_can_avoid_locking())
    sparse_avoids_locking = false;
}

void os_distrust_calls(void) {
  is_untried = true;
  os_adopt_calls(&(struct host_calls){0});
}

bool os_knows_calls(void) {
  return is_known;
}

static bool may_have_filter(void) {
  uint64_t mode;
  return !os_read_status(STATUS, "Seccomp:", 10, &mode) || mode != 0;
}

bool os_may_give_files(void) {
  struct host_calls calls = host_calls_all();
  if (host_calls_lacking(&os_calls, FOR_FILES | FOR_STARTING))
    return false;
  if (may_have_filter())
    host_calls_try(&calls, FOR_NEW_USER | FOR_STARTING, NULL, 0);
  return calls.is_safe[CALL_fchownat];
}

void os_learn_calls(void) {
  if (is_known)
    return;
  struct host_calls calls = os_calls;
  if (may_have_filter())
    is_untried = host_calls_try(&calls, users | FOR_STARTING, NULL, 0) != 0;
  os_adopt_calls(&calls);
}

const char *os_admit(void) {
  static char refusal[160];
  os_learn_calls();
  if (is_untried)
    return "the process has a seccomp filter that could not be tried out, and might kill it; "
           "install it after libuv is loaded, and let the process start a child";
  const char *call = host_calls_lacking(&os_calls, (users & ~FOR_LTTNG) | FOR_STARTING);
  if (call) {
    snprintf(refusal, sizeof refusal, "a seccomp filter forbids the system call %s; allow it",
             call);
    return refusal;
  }
  uint64_t locked;
  if (os_can_avoid_locking() && os_read_status(STATUS, "VmLck:", 10, &locked) && locked)
    sparse_avoids_locking = true;
  return NULL;
}

bool os_may_write_files(void) {
  static const enum host_call needed[] = {CALL_openat, CALL_close,      CALL_read,       CALL_write,
                                          CALL_fstat,  CALL_newfstatat, CALL_readlinkat, CALL_uname,
                                          CALL_getpid, CALL_getppid,    CALL_getuid};
  for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
    if (!os_may(needed[i]))
      return false;
  return true;
}

const char *os_call_that_lttng_lacks(void) {
  return host_calls_lacking(&os_calls, FOR_LTTNG);
}

bool os_calls_under(const struct sock_fprog *filter, struct host_calls *left) {
  *left = os_calls;
  if (!filter || host_calls_lacking(left, FOR_STARTING))
    *left = (struct host_calls){0};
  else if (host_calls_try(left, users | FOR_STARTING, filter, 1) == -EINVAL)
    return false; // the kernel will refuse the host too
  return memcmp(left, &os_calls, sizeof *left) != 0;
}

bool os_calls_suffice(const struct host_calls *calls) {
  return !host_calls_lacking(calls, users & ~FOR_LTTNG);
}

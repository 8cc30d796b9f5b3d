#include "host_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "raw_syscall.h"

#define ROW(name, needed_by, wanted_by, ...)                                                       \
  {#name, SYS_##name, needed_by, wanted_by, {__VA_ARGS__}},

static const struct row {
  const char *name;
  long number;
  unsigned needed_by, wanted_by;
  long arguments[6];
} rows[HOST_CALL_COUNT] = {HOST_CALLS(ROW)
                               ROW(mprotect, 0, FOR_ANY, 0, 0, PROT_READ | PROT_WRITE | PROT_EXEC)};

enum { NOT_BEGUN = -1, REJECTED = -2 };

struct trial {
  struct host_calls *calls;
  const struct sock_fprog *filters;
  size_t filter_count;
  volatile int *reached; // the child's place in the table, in memory that it shares
};

struct host_calls host_calls_all(void) {
  struct host_calls calls;
  for (int i = 0; i < HOST_CALL_COUNT; i++)
    calls.is_safe[i] = true;
  return calls;
}

// Its death must leave no core file. It calls nothing in the C library, whose locks may be held.
static void run_child(const struct trial *trial, int first) {
  RAW_SYSCALL(prlimit64, 0, RLIMIT_CORE, (long)&(struct rlimit){0});
  RAW_SYSCALL(prctl, PR_SET_DUMPABLE, 0);
  if (trial->filter_count)
    RAW_SYSCALL(prctl, PR_SET_NO_NEW_PRIVS, 1);
  for (size_t i = 0; i < trial->filter_count; i++) {
    long error = RAW_SYSCALL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (long)&trial->filters[i]);
    if (error == -EINVAL || error == -EFAULT)
      *trial->reached = REJECTED;
    if (error)
      return;
  }
  for (int i = first; (*trial->reached = i) < HOST_CALL_COUNT; i++) {
    long result = trial->calls->is_safe[i] ? raw_syscall(rows[i].number, rows[i].arguments) : 0;
    // The helper could not sleep at all, so a refusal is as bad as a death.
    if (i == CALL_ppoll && trial->calls->is_safe[i] && result != -EINVAL)
      return;
  }
}

// The child has a copy of the memory, for up to Linux 5.15 such a death takes all that share it.
// With no exit signal, the host's handlers and waits never meet it; qemu-user insists on one. It is
// over when the call returns, and has shown whether it can be reaped.
static int try_from(const struct trial *trial, int first) {
  *trial->reached = NOT_BEGUN;
  long child = RAW_SYSCALL(clone, CLONE_VFORK);
  if (child == -EINVAL)
    child = RAW_SYSCALL(clone, SIGCHLD);
  if (child == 0) {
    run_child(trial, first);
    RAW_SYSCALL(exit_group, 0);
    __builtin_trap();
  }
  if (child < 0)
    return (int)child;
  bool may_wait = *trial->reached != CALL_wait4 || trial->filter_count;
  while (may_wait && RAW_SYSCALL(wait4, child, 0, __WALL) == -EINTR) {
  }
  return *trial->reached >= 0 ? 0 : *trial->reached == REJECTED ? -EINVAL : -EPERM;
}

// Each death is a line in the system's log, so it stops at one that rules out a recording.
static int try_all(const struct trial *trial, unsigned users) {
  for (int first = 0; first < HOST_CALL_COUNT; first++) {
    int error = try_from(trial, first);
    if (error)
      return error;
    first = *trial->reached;
    if (first == HOST_CALL_COUNT)
      break;
    trial->calls->is_safe[first] = false;
    if (rows[first].needed_by & users & (FOR_ANY | FOR_INJECTION) ||
        (first == CALL_wait4 && !trial->filter_count))
      while (++first < HOST_CALL_COUNT)
        trial->calls->is_safe[first] = false;
  }
  return 0;
}

static ino_t inode_of(const char *path) {
  struct stat status = {0};
  fstatat(AT_FDCWD, path, &status, 0);
  return status.st_ino;
}

// The first child in a new pid namespace is its init, whose end is the namespace's.
static bool may_be_init(void) {
  return inode_of("/proc/thread-self/ns/pid_for_children") != inode_of("/proc/thread-self/ns/pid");
}

int host_calls_try(struct host_calls *calls, unsigned users, const struct sock_fprog *filters,
                   size_t filter_count) {
  for (int i = 0; i < HOST_CALL_COUNT; i++)
    calls->is_safe[i] &= ((rows[i].needed_by | rows[i].wanted_by) & users) != 0;
  uint64_t all = UINT64_MAX;
  uint64_t before;
  int *reached =
      mmap(NULL, sizeof *reached, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int error = -ENOMEM;
  if (reached != MAP_FAILED) {
    // None of the host's handlers may run in a child, as one for SIGSYS would.
    RAW_SYSCALL(rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&before, sizeof all);
    error = may_be_init() ? -EBUSY
                          : try_all(&(struct trial){calls, filters, filter_count, reached}, users);
    RAW_SYSCALL(rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof all);
    munmap(reached, sizeof *reached);
  }
  if (error)
    *calls = (struct host_calls){0};
  return error;
}

const char *host_calls_lacking(const struct host_calls *calls, unsigned users) {
  for (int i = 0; i < HOST_CALL_COUNT; i++)
    if (rows[i].needed_by & users && !calls->is_safe[i])
      return rows[i].name;
  return NULL;
}

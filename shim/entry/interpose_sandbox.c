// Stands in front of the calls by which a program shuts itself in or changes what its threads may
// do. Each would otherwise catch the helper unawares.
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/options.h"
#include "core/unrecorded.h"
#include "entry/children.h"
#include "helper/session.h"
#include "helper/trace.h"
#include "os/os_linux.h"
#include "raw_syscall.h"
#include "stacks/signal_stack.h"
#include "stacks/snapshot.h"

// No header of the C library declares it.
int capset(void *header, const void *sets);

// clang-format off
#define INTERPOSED(X) \
  X(setuid) X(setgid) X(seteuid) X(setegid) X(setreuid) X(setregid) X(setresuid) X(setresgid) \
  X(setgroups) X(initgroups) X(capset) X(chroot) X(sigaltstack) X(prctl) X(syscall)
// clang-format on
#include "entry/interpose.h"

#define SAME_USER ((uid_t)-1)

// Only once: a folder that another user has had may hold anything.
static void give_trace_to(uid_t user) {
  static _Atomic pid_t given_in;
  if (user != SAME_USER && user != 0 && !options.is_on_demand && session_is_own_recording() &&
      user != getuid() && atomic_exchange(&given_in, getpid()) != getpid() && os_may_give_files())
    trace_note_user(user);
}

// The trace and the threads' files must be open while the process has the right to open them.
static void before_change_of_rights(uid_t user) {
  int saved_errno = errno;
  session_await_helper();
  give_trace_to(user);
  if (user != SAME_USER && user != 0 && children_are_followed() && os_may_write_files())
    unrecorded_prepare(user);
  session_await_look();
  os_share_rights();
  errno = saved_errno;
}

#define CHANGES_USER(name, parameters, arguments, user)                                            \
  EXPORT int name parameters {                                                                     \
    before_change_of_rights(user);                                                                 \
    return NEXT(name) arguments;                                                                   \
  }
// clang-format off
CHANGES_USER(setuid, (uid_t user), (user), user)
CHANGES_USER(setgid, (gid_t group), (group), SAME_USER)
CHANGES_USER(seteuid, (uid_t user), (user), user)
CHANGES_USER(setegid, (gid_t group), (group), SAME_USER)
CHANGES_USER(setreuid, (uid_t real, uid_t effective), (real, effective), effective)
CHANGES_USER(setregid, (gid_t real, gid_t effective), (real, effective), SAME_USER)
CHANGES_USER(setresuid, (uid_t real, uid_t effective, uid_t saved),
             (real, effective, saved), effective)
CHANGES_USER(setresgid, (gid_t real, gid_t effective, gid_t saved),
             (real, effective, saved), SAME_USER)
CHANGES_USER(setgroups, (size_t count, const gid_t *groups), (count, groups), SAME_USER)
CHANGES_USER(initgroups, (const char *user, gid_t group), (user, group), SAME_USER)
// clang-format on

// A program that gives up rights must not keep them in a thread of ours. What another thread than
// the main one gives up may be meant for that thread alone.
static long after_capset(long result) {
  if (result == 0 && os_knows_calls() && os_may(CALL_gettid) && os_thread_id() == getpid())
    before_change_of_rights(SAME_USER);
  return result;
}

EXPORT int capset(void *header, const void *sets) {
  return (int)after_capset(NEXT(capset)(header, sets));
}

// An allocator or a sanitizer may make these calls before the loader can be asked for anything.
static long pass_on(long number, const long a[6]) {
  if (next_syscall)
    return next_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
  long result = raw_syscall(number, a);
  if ((unsigned long)result < -4095UL)
    return result;
  errno = (int)-result;
  return -1;
}

static int next_signal_stack(const stack_t *wanted, stack_t *previous) {
  return next_sigaltstack ? next_sigaltstack(wanted, previous)
                          : (int)pass_on(SYS_sigaltstack, (long[6]){(long)wanted, (long)previous});
}

EXPORT int sigaltstack(const stack_t *wanted, stack_t *previous) {
  return snapshot_change_signal_stack(wanted, previous, next_signal_stack);
}

struct place {
  dev_t device;
  ino_t inode; // 0 if there is nothing
};

static struct place place_of(const char *path) {
  int saved_errno = errno;
  struct stat status = {0};
  if (os_may(CALL_newfstatat))
    fstatat(AT_FDCWD, path, &status, 0);
  errno = saved_errno;
  return (struct place){status.st_dev, status.st_ino};
}

static bool is_still(const char *path, struct place before) {
  struct place now = place_of(path);
  return before.inode && now.inode == before.inode && now.device == before.device;
}

// A trace that is open stays where it is. A later one could only go to the wrong place.
static long change_root(long (*call)(long, const long[6]), long number, const long arguments[6]) {
  session_is_recording(); // a forked child must begin its trace while it can
  session_await_helper();
  struct place root = place_of("/");
  struct place folder = place_of(options.directory);
  long result = call(number, arguments);
  if (result == 0 && !is_still("/", root) && !is_still(options.directory, folder))
    trace_note_jail();
  return result;
}

static long next_root(long number, const long arguments[6]) {
  (void)number;
  return NEXT(chroot)((const char *)arguments[0]);
}

EXPORT int chroot(const char *path) {
  return (int)change_root(next_root, SYS_chroot, (long[6]){(long)path});
}

static void narrow_to(const struct host_calls *left) {
  session_await_helper();
  if (!os_calls_suffice(left))
    session_stop("the recording ended early, since the program took on a seccomp filter that kills "
                 "for system calls which it needs; allow those in docs/host.md");
  os_adopt_calls(left);
  session_await_look(); // the helper may have been about to make one of the others
}

// A null filter only asks what the kernel supports.
static void before_filter(bool is_strict, long program) {
  const struct sock_fprog *filter = is_strict ? NULL : (const struct sock_fprog *)program;
  if (!is_strict && !filter)
    return;
  int saved_errno = errno;
  struct host_calls left;
  if (!os_knows_calls()) // it has no libuv yet, and most likely never will
    os_distrust_calls();
  else if (os_calls_under(filter, &left))
    narrow_to(&left);
  errno = saved_errno;
}

static void before_prctl(const long arguments[6]) {
  if ((int)arguments[0] == PR_SET_DUMPABLE)
    before_change_of_rights(SAME_USER);
  if ((int)arguments[0] == PR_SET_SECCOMP)
    before_filter(arguments[1] == SECCOMP_MODE_STRICT, arguments[2]);
}

// Whatever the caller left out is read as it lies in the registers, as the C library does.
#define READ_ARGUMENTS(arguments, first, last_named)                                               \
  va_list rest;                                                                                    \
  va_start(rest, last_named);                                                                      \
  for (size_t i = first; i < 6; i++)                                                               \
    (arguments)[i] = va_arg(rest, long);                                                           \
  va_end(rest)

__attribute__((no_sanitize("address"))) EXPORT int prctl(int option, ...) {
  long a[6] = {option};
  READ_ARGUMENTS(a, 1, option);
  before_prctl(a);
  return next_prctl ? next_prctl(option, a[1], a[2], a[3], a[4]) : (int)pass_on(SYS_prctl, a);
}

// libseccomp and libcap, among others, come this way.
__attribute__((no_sanitize("address"))) EXPORT long syscall(long number, ...) {
  long a[6];
  READ_ARGUMENTS(a, 0, number);
  switch (number) {
  case SYS_capset:
    return after_capset(pass_on(number, a));
  case SYS_sigaltstack:
    return snapshot_change_signal_stack((const stack_t *)a[0], (stack_t *)a[1], next_signal_stack);
  case SYS_chroot:
  case SYS_pivot_root:
    return change_root(pass_on, number, a);
  case SYS_prctl:
    before_prctl(a);
    break;
  case SYS_seccomp:
    if ((unsigned)a[0] <= SECCOMP_SET_MODE_FILTER && ((unsigned)a[0] || !a[1]))
      before_filter((unsigned)a[0] == SECCOMP_SET_MODE_STRICT, a[2]);
    break;
  default:
    break;
  }
  return pass_on(number, a);
}

// Every Linux system call that the shim and the libraries it loads make in a host, and a way to
// learn which of them a seccomp filter would kill the host for. docs/host.md says what each is for.
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The ways of recording, of which several can apply at once.
enum call_user {
  FOR_FILES = 1,     // writing the trace from inside
  FOR_ON_DEMAND = 2, // recording when `uvscope attach` asks
  FOR_INJECTION = 4, // getting into a process that is running
  FOR_STARTING = 8,  // a new helper, or a new trial
  FOR_LTTNG = 16,
  FOR_NEW_USER = 32, // tried only when the process changes its user
  FOR_ANY = FOR_FILES | FOR_ON_DEMAND,
};

// clang-format off
#ifdef __x86_64__ // newer processors have only their successors
#define OLDER_HOST_CALLS(CALL) \
  CALL(readlink, FOR_ANY, 0, 0) \
  CALL(dup2, FOR_ON_DEMAND, 0, -1, -1) \
  CALL(pipe, FOR_INJECTION, 0, 0) \
  CALL(poll, FOR_ON_DEMAND | FOR_LTTNG, 0, 0)
#else
#define OLDER_HOST_CALLS(CALL) CALL(dup3, FOR_ON_DEMAND, 0, -1, -1)
#endif

// Each call, who needs it, who can do without it, and arguments with which it does nothing but
// looks to a filter like the real one. The first is the one that the trial itself depends on.
#define HOST_CALLS(CALL) \
  CALL(wait4, FOR_STARTING, 0, -1, 0, WNOHANG) \
  CALL(openat, FOR_ANY, 0, AT_FDCWD, 0, O_WRONLY | O_CREAT | O_CLOEXEC) \
  CALL(close, FOR_ANY, 0, -1) \
  CALL(read, FOR_ANY, 0, -1) \
  CALL(pread64, FOR_ANY, 0, -1) \
  CALL(write, FOR_ANY, 0, -1) \
  CALL(fstat, FOR_ANY, 0, -1) \
  CALL(newfstatat, FOR_ANY, 0, -1) \
  CALL(readlinkat, FOR_ANY, 0, -1) \
  CALL(getdents64, FOR_ANY, 0, -1) \
  CALL(getcwd, FOR_ANY, 0, 0) \
  CALL(brk, FOR_ANY, 0, 0) \
  CALL(mmap, FOR_ANY, 0, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1) \
  CALL(mprotect, FOR_ANY, 0, 0, 0, PROT_READ | PROT_WRITE) \
  CALL(madvise, FOR_ANY, 0, 0, 0, MADV_NOHUGEPAGE) \
  CALL(munmap, FOR_ANY, 0, 0) \
  CALL(futex, FOR_ANY, 0, 0, FUTEX_WAKE_PRIVATE) \
  CALL(ppoll, FOR_ANY, 0, 0, -1) \
  CALL(clock_gettime, FOR_ANY, 0, CLOCK_THREAD_CPUTIME_ID) \
  CALL(getrusage, FOR_ANY, 0, RUSAGE_THREAD) \
  CALL(getpid, FOR_ANY, 0, 0) \
  CALL(getppid, FOR_ANY, 0, 0) \
  CALL(gettid, FOR_ANY, 0, 0) \
  CALL(getuid, FOR_ANY, 0, 0) \
  CALL(getrandom, FOR_ANY, 0, 0, 0, GRND_NONBLOCK) \
  CALL(uname, FOR_ANY, 0, 0) \
  CALL(sched_getaffinity, FOR_ANY, 0, 0) \
  CALL(prlimit64, FOR_ANY, 0, 0) \
  CALL(prctl, FOR_ANY, 0, PR_SET_NAME) \
  CALL(rt_sigaction, FOR_ANY, 0, 0) \
  CALL(rt_sigprocmask, FOR_ANY, 0, 0) \
  CALL(mkdirat, FOR_FILES, 0, -1) \
  CALL(pwrite64, FOR_FILES, 0, -1) \
  CALL(ftruncate, FOR_FILES, 0, -1) \
  CALL(renameat, FOR_FILES, 0, -1) \
  CALL(unlinkat, FOR_FILES, 0, -1) \
  CALL(flock, FOR_FILES, 0, -1, LOCK_EX | LOCK_NB) \
  CALL(clone, FOR_STARTING, 0, CLONE_SIGHAND) \
  CALL(clone3, FOR_STARTING, 0, 0) \
  CALL(set_robust_list, FOR_STARTING, 0, 0) \
  CALL(rseq, FOR_STARTING, 0, 0) \
  CALL(close_range, FOR_ON_DEMAND, FOR_FILES, 1, 0) \
  CALL(pipe2, FOR_ON_DEMAND, 0, 0, -1) \
  CALL(memfd_create, FOR_INJECTION, 0, 0) \
  OLDER_HOST_CALLS(CALL) \
  CALL(process_vm_readv, 0, FOR_ANY, 0) \
  CALL(timer_create, 0, FOR_ANY, INT_MAX) \
  CALL(timer_settime, 0, FOR_ANY, -1) \
  CALL(timer_delete, 0, FOR_ANY, -1) \
  CALL(sigaltstack, 0, FOR_ANY, 0) \
  CALL(rt_tgsigqueueinfo, 0, FOR_ANY, 0) \
  CALL(capget, 0, FOR_ANY, 0) \
  CALL(mlock2, 0, FOR_ANY, 0) \
  CALL(munlock, 0, FOR_ANY, 0) \
  CALL(mremap, 0, FOR_ANY, 0) \
  CALL(membarrier, FOR_LTTNG, FOR_INJECTION, 0) \
  CALL(get_robust_list, 0, FOR_ON_DEMAND, -1) \
  CALL(fchownat, FOR_NEW_USER, 0, -1) \
  CALL(socket, FOR_LTTNG, 0, AF_UNIX, -1) \
  CALL(connect, FOR_LTTNG, 0, -1) \
  CALL(setsockopt, FOR_LTTNG, 0, -1) \
  CALL(sendmsg, FOR_LTTNG, 0, -1) \
  CALL(recvmsg, FOR_LTTNG, 0, -1) \
  CALL(fcntl, FOR_LTTNG, 0, -1) \
  CALL(lseek, FOR_LTTNG, 0, -1) \
  CALL(geteuid, FOR_LTTNG, 0, 0) \
  CALL(getgid, FOR_LTTNG, 0, 0) \
  CALL(getegid, FOR_LTTNG, 0, 0) \
  CALL(umask, FOR_LTTNG, 0, 0) \
  CALL(fchmod, FOR_LTTNG, 0, -1) \
  CALL(tgkill, FOR_LTTNG, 0, 0) \
  CALL(getcpu, FOR_LTTNG, 0, 0) \
  CALL(get_mempolicy, FOR_LTTNG, 0, 0) \
  CALL(set_mempolicy, FOR_LTTNG, 0, -1)
// clang-format on

#define HOST_CALL_ID(name, ...) CALL_##name,
enum host_call {
  HOST_CALLS(HOST_CALL_ID) CALL_mprotect_code, // with the right to execute
  HOST_CALL_COUNT
};

struct host_calls {
  bool is_safe[HOST_CALL_COUNT]; // the call may still fail, but the process lives
};

struct host_calls host_calls_all(void);

// Makes the calls of these users in short-lived children, under the caller's own filters and then
// `filters`, oldest first. What is fatal there, or was not tried, is struck from `calls`. If no
// trial could be made it returns a negative errno, and all are struck: -EINVAL is for a filter that
// is not valid.
int host_calls_try(struct host_calls *calls, unsigned users, const struct sock_fprog *filters,
                   size_t filter_count);

// The name of a call that these users need and that is not safe, or NULL.
const char *host_calls_lacking(const struct host_calls *calls, unsigned users);

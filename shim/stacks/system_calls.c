#include "stacks/system_calls.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "os/os.h"

enum subject {
  NOTHING,
  PATH,       // the first argument
  PATH_AT,    // the second, after a directory
  DESCRIPTOR, // the first
  CHILD,      // the first
  CHILD_BY_KIND,
  NESTED_LOOP, // spawnSync and execSync wait for their child in a loop of their own
};

#define CALL(name, subject)                                                                        \
  { #name, SYS_##name, subject }

static const struct call {
  const char *name;
  int number;
  enum subject subject;
} calls[] = {
    CALL(read, DESCRIPTOR),
    CALL(write, DESCRIPTOR),
    CALL(readv, DESCRIPTOR),
    CALL(writev, DESCRIPTOR),
    CALL(pread64, DESCRIPTOR),
    CALL(pwrite64, DESCRIPTOR),
    CALL(preadv, DESCRIPTOR),
    CALL(pwritev, DESCRIPTOR),
    CALL(fsync, DESCRIPTOR),
    CALL(fdatasync, DESCRIPTOR),
    CALL(ftruncate, DESCRIPTOR),
    CALL(fallocate, DESCRIPTOR),
    CALL(fstat, DESCRIPTOR),
    CALL(getdents64, DESCRIPTOR),
    CALL(flock, DESCRIPTOR),
    CALL(fcntl, DESCRIPTOR),
    CALL(ioctl, DESCRIPTOR),
    CALL(sendfile, DESCRIPTOR),
    CALL(copy_file_range, DESCRIPTOR),
    CALL(splice, DESCRIPTOR),
    CALL(connect, DESCRIPTOR),
    CALL(accept, DESCRIPTOR),
    CALL(accept4, DESCRIPTOR),
    CALL(recvfrom, DESCRIPTOR),
    CALL(recvmsg, DESCRIPTOR),
    CALL(sendto, DESCRIPTOR),
    CALL(sendmsg, DESCRIPTOR),
    CALL(openat, PATH_AT),
    CALL(statx, PATH_AT),
    CALL(newfstatat, PATH_AT),
    CALL(faccessat, PATH_AT),
    CALL(readlinkat, PATH_AT),
    CALL(mkdirat, PATH_AT),
    CALL(unlinkat, PATH_AT),
    CALL(renameat2, PATH_AT),
    CALL(fchmodat, PATH_AT),
    CALL(utimensat, PATH_AT),
    CALL(statfs, PATH),
    CALL(chdir, PATH),
    CALL(truncate, PATH),
    CALL(wait4, CHILD),
    CALL(waitid, CHILD_BY_KIND),
    CALL(epoll_pwait, NESTED_LOOP),
    CALL(futex, NOTHING),
    CALL(nanosleep, NOTHING),
    CALL(clock_nanosleep, NOTHING),
    CALL(ppoll, NOTHING),
    CALL(pselect6, NOTHING),
    CALL(close, NOTHING),
    CALL(clone, NOTHING),
    CALL(mmap, NOTHING),
    CALL(munmap, NOTHING),
    CALL(mprotect, NOTHING),
    CALL(madvise, NOTHING),
    CALL(msync, NOTHING),
    CALL(sync, NOTHING),
    CALL(getrandom, NOTHING),
    CALL(rt_sigsuspend, NOTHING),
    CALL(rt_sigtimedwait, NOTHING),
    CALL(restart_syscall, NOTHING),
#ifdef SYS_open // newer processors have only the calls above
    CALL(open, PATH),
    CALL(stat, PATH),
    CALL(lstat, PATH),
    CALL(access, PATH),
    CALL(readlink, PATH),
    CALL(mkdir, PATH),
    CALL(rmdir, PATH),
    CALL(unlink, PATH),
    CALL(rename, PATH),
    CALL(chmod, PATH),
    CALL(epoll_wait, NESTED_LOOP),
    CALL(poll, NOTHING),
    CALL(select, NOTHING),
    CALL(pause, NOTHING),
    CALL(vfork, NOTHING),
#endif
};

// What follows the terminator is the host's, and is wiped.
static void read_path(uintptr_t address, char *out, size_t capacity) {
  size_t length = strnlen(out, os_read_memory(address, out, capacity - 1));
  memset(out + length, 0, capacity - length);
}

static void read_subject(enum subject kind, pid_t tid, const uintptr_t *arguments, uint64_t busy_ns,
                         char *out, size_t capacity) {
  if (kind == PATH || kind == PATH_AT)
    read_path(arguments[kind == PATH_AT], out, capacity);
  // An empty path makes the call one on the descriptor itself.
  if (kind == DESCRIPTOR || (kind == PATH_AT && !out[0]))
    os_descriptor_name((int)arguments[0], out, capacity);
  pid_t child = 0;
  if (kind == CHILD || (kind == CHILD_BY_KIND && arguments[0] == P_PID))
    child = (pid_t)arguments[kind == CHILD_BY_KIND];
  if (kind == CHILD || kind == CHILD_BY_KIND || kind == NESTED_LOOP)
    proc_thread_child_program(tid, child > 0 ? child : 0, busy_ns, out, capacity);
}

const char *system_call_describe(pid_t tid, const struct thread_sleep *sleep, uint64_t busy_ns,
                                 char *subject, size_t capacity) {
  subject[0] = '\0';
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    if (calls[i].number == sleep->call) {
      read_subject(calls[i].subject, tid, sleep->arguments, busy_ns, subject, capacity);
      return calls[i].name;
    }
  }
  return "";
}

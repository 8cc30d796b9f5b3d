#include "attach/filters.h"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "attach/hijack.h"
#include "attach/proc.h"

#define PRELOAD_FIX "start it with LD_PRELOAD=libuvscope.so"

enum { USERS = FOR_INJECTION | FOR_ON_DEMAND | FOR_STARTING, UNEVEN = -1, STRICT = -2 };

static guint64 status_number(pid_t pid, pid_t tid, const char *key, unsigned base) {
  g_autofree char *text = proc_status(pid, tid, key);
  return g_ascii_strtoull(text, NULL, base);
}

static long count_in_thread(pid_t pid, pid_t tid) {
  guint64 mode = status_number(pid, tid, "Seccomp", 10);
  return mode == SECCOMP_MODE_STRICT ? STRICT
         : mode                      ? MAX(1, (long)status_number(pid, tid, "Seccomp_filters", 10))
                                     : 0;
}

// A thread that has just ended has no status.
static long count_in_process(pid_t pid) {
  g_autoptr(GArray) tids = proc_threads(pid);
  long count = count_in_thread(pid, pid);
  for (guint i = 0; i < tids->len; i++) {
    pid_t tid = g_array_index(tids, pid_t, i);
    if (count_in_thread(pid, tid) != count && status_number(pid, tid, "Pid", 10))
      return UNEVEN;
  }
  return count;
}

static pid_t parent_of(pid_t pid) {
  return (pid_t)status_number(pid, pid, "PPid", 10);
}

// What `docker exec` starts has no parent in the container, and the filter of its first process.
static pid_t shared_ancestor(pid_t pid) {
  for (pid_t theirs = pid; theirs; theirs = parent_of(theirs))
    for (pid_t ours = getpid(); ours; ours = parent_of(ours))
      if (ours == theirs)
        return ours;
  g_autofree char *own_root = g_file_read_link("/proc/self/ns/mnt", NULL);
  g_autofree char *link = g_strdup_printf("/proc/%d/ns/mnt", pid);
  g_autofree char *their_root = g_file_read_link(link, NULL);
  return own_root && g_strcmp0(own_root, their_root) == 0 ? 1 : 0;
}

// Filters are inherited and never removed.
static bool are_ours_too(pid_t pid, long count) {
  pid_t ancestor = shared_ancestor(pid);
  return ancestor && count_in_thread(ancestor, ancestor) == count &&
         count_in_thread(getpid(), getpid()) >= count;
}

static bool may_read_filters(void) {
  return status_number(getpid(), getpid(), "CapEff", 16) >> CAP_SYS_ADMIN & 1 &&
         !count_in_thread(getpid(), getpid());
}

static void clear_filter(void *filter) {
  g_free(((struct sock_fprog *)filter)->filter);
}

static void copy_filters(pid_t tid, void *context) {
  GArray *filters = context;
  for (long length;
       (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (long)filters->len, NULL)) > 0;) {
    struct sock_fprog filter = {(unsigned short)length, g_new0(struct sock_filter, length)};
    ptrace(PTRACE_SECCOMP_GET_FILTER, tid, (long)filters->len, filter.filter);
    g_array_append_val(filters, filter);
  }
}

static bool read_filters(pid_t pid, const char *libuv, GArray *filters, double *pause) {
  struct target *target = may_read_filters() ? target_open(pid, libuv) : NULL;
  if (!target)
    return false;
  bool has_stopped = hijack_visit(target, pid, copy_filters, filters, pause);
  target_close(target);
  return has_stopped;
}

char *filters_obstacle(pid_t pid, const char *libuv, struct host_calls *calls, double *pause) {
  *calls = host_calls_all();
  long count = count_in_process(pid);
  if (!count)
    return NULL;
  if (count < 0)
    return g_strdup("its threads do not all have the same seccomp filters, and one might kill "
                    "it; " PRELOAD_FIX);
  g_autoptr(GArray) filters = g_array_new(false, false, sizeof(struct sock_fprog));
  g_array_set_clear_func(filters, clear_filter);
  if (!are_ours_too(pid, count) &&
      (!read_filters(pid, libuv, filters, pause) || filters->len < count))
    return g_strdup(
        "it has a seccomp filter that might kill it, and reading that takes CAP_SYS_ADMIN and no "
        "filter of one's own; run as root on the host, or " PRELOAD_FIX);
  if (host_calls_try(calls, USERS, (const struct sock_fprog *)filters->data, filters->len) != 0)
    return g_strdup("it has a seccomp filter that might kill it, and that could not be tried "
                    "out; " PRELOAD_FIX);
  const char *call = host_calls_lacking(calls, USERS);
  return call ? g_strdup_printf("its seccomp filter would kill it for the system call %s; allow "
                                "that, or " PRELOAD_FIX,
                                call)
              : NULL;
}

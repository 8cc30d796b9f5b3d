#include "stacks/proc_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/os_linux.h"

// The formats are those of proc(5).
static ssize_t read_task_file(pid_t pid, pid_t tid, const char *name, char *out, size_t capacity) {
  if (!pid)
    return os_read_thread_file(tid, name, false, out, capacity);
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
  return os_read_file(path, out, capacity);
}

enum thread_activity proc_thread_activity(pid_t tid, struct thread_sleep *sleep) {
  char text[256];
  ssize_t length = read_task_file(0, tid, "syscall", text, sizeof text);
  if (length == -EACCES || length == -EPERM)
    return THREAD_HIDDEN;
  if (length <= 0)
    return read_task_file(0, os_thread_id(), "syscall", text, sizeof text) == -ENOENT
               ? THREAD_UNLISTED
               : THREAD_UNKNOWN;
  if (text[0] == 'r')
    return THREAD_RUNNABLE;
  char *rest;
  *sleep = (struct thread_sleep){.call = strtol(text, &rest, 10)};
  for (size_t i = 0; sleep->call >= 0 && i < sizeof sleep->arguments / sizeof *sleep->arguments;
       i++)
    sleep->arguments[i] = strtoul(rest, &rest, 16);
  sleep->sp = strtoul(rest, &rest, 16);
  sleep->pc = strtoul(rest, &rest, 16);
  return sleep->sp ? THREAD_ASLEEP : THREAD_UNKNOWN;
}

char proc_thread_state(pid_t tid) {
  char text[96];
  const char *name_end =
      read_task_file(0, tid, "stat", text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
  return name_end ? name_end[2] : 0;
}

// An emulator such as qemu-user passes the host's file through, with the host's numbers and
// registers. A thread that reads its own can tell, since it knows which call it is in.
bool proc_thread_is_emulated(void) {
  static long own_call = -1;
  struct thread_sleep sleep;
  if (own_call < 0)
    own_call =
        proc_thread_activity(os_thread_id(), &sleep) == THREAD_ASLEEP ? sleep.call : SYS_read;
  return own_call >= 0 && own_call != SYS_read;
}

bool proc_thread_blocks_signal(pid_t tid, int signo) {
  char path[48];
  uint64_t mask;
  snprintf(path, sizeof path, "/proc/self/task/%d/status", tid);
  return os_read_status(path, "SigBlk:", 16, &mask) && (mask >> (signo - 1) & 1);
}

// The kernel lists children from the oldest on. 0 if there are none, or too many to read.
static pid_t newest_child(pid_t pid, pid_t tid) {
  char text[4000];
  ssize_t length = read_task_file(pid, tid, "children", text, sizeof text);
  if (length <= 0 || (size_t)length == sizeof text - 1)
    return 0;
  text[length - 1] = '\0'; // each id ends in a space
  const char *last = strrchr(text, ' ');
  return (pid_t)strtol(last ? last : text, NULL, 10);
}

static uint64_t age_ns(pid_t pid) {
  enum { FIELDS_FROM_NAME_TO_START = 20 };
  char text[1024];
  const char *field =
      read_task_file(pid, pid, "stat", text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
  for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
    field = strchr(field + 1, ' ');
  struct timespec now;
  if (!field || clock_gettime(CLOCK_BOOTTIME, &now) != 0)
    return UINT64_MAX;
  uint64_t start = strtoull(field, NULL, 10) * (1000000000 / sysconf(_SC_CLK_TCK));
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec - start;
}

// By the executable, not the process's title, into which programs copy their arguments.
static void program_name(pid_t pid, char *out, size_t capacity) {
  char link[32];
  char path[PATH_MAX];
  snprintf(link, sizeof link, "/proc/%d/exe", pid);
  ssize_t length = readlinkat(AT_FDCWD, link, path, sizeof path - 1);
  path[length < 0 ? 0 : length] = '\0';
  const char *slash = strrchr(path, '/');
  if (slash)
    snprintf(out, capacity, "%s", slash + 1);
}

static bool is_shell(const char *name) {
  static const char *const shells[] = {"sh", "dash", "bash", "zsh", "busybox"};
  for (size_t i = 0; i < sizeof shells / sizeof *shells; i++)
    if (strcmp(name, shells[i]) == 0)
      return true;
  return false;
}

void proc_thread_child_program(pid_t tid, pid_t child, uint64_t max_age_ns, char *out,
                               size_t capacity) {
  enum { MAX_SHELLS = 4 };
  out[0] = '\0';
  if (!child && (!(child = newest_child(0, tid)) || age_ns(child) > max_age_ns))
    return;
  for (int depth = 0; child && depth < MAX_SHELLS; depth++) {
    program_name(child, out, capacity);
    child = is_shell(out) ? newest_child(child, child) : 0;
  }
}

// What the process's limits and control groups leave it.
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os_linux.h"

struct search {
  const char *controller;
  long (*allowance_in)(const char *folder); // LONG_MAX if the group sets none
  long least;
  char *tightest; // NULL, or gets the folder that sets it
};

// The file's first and second numbers. "max" reads as 0, and so does a file that is missing.
static long read_numbers(const char *folder, const char *name, long *second) {
  char path[PATH_MAX];
  char text[64];
  if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX ||
      os_read_file(path, text, sizeof text) <= 0)
    return 0;
  if (second)
    *second = strtol(strchrnul(text, ' '), NULL, 10);
  return strtol(text, NULL, 10);
}

static bool lists(const char *controllers, const char *wanted) {
  size_t length = strlen(wanted);
  for (const char *at = controllers; (at = strstr(at, wanted)); at++)
    if ((at == controllers || at[-1] == ',') && (!at[length] || at[length] == ','))
      return true;
  return false;
}

// A line is "ID:CONTROLLERS:PATH", with no controllers in version 2. Every ancestor binds too.
static void search_hierarchy(char *line, void *context) {
  struct search *search = context;
  char *controllers = strchr(line, ':');
  char *group = controllers ? strchr(++controllers, ':') : NULL;
  if (!group)
    return;
  *group++ = '\0';
  if (*controllers && !lists(controllers, search->controller))
    return;
  char folder[PATH_MAX];
  int root =
      snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s", *controllers ? search->controller : "");
  snprintf(folder + root, sizeof folder - root, "%s", strcmp(group, "/") == 0 ? "" : group);
  for (char *end = strchr(folder, '\0'); end; end = strrchr(folder + root, '/')) {
    *end = '\0';
    long allowance = search->allowance_in(folder);
    if (allowance < search->least && search->tightest)
      memcpy(search->tightest, folder, PATH_MAX);
    search->least = allowance < search->least ? allowance : search->least;
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): search_hierarchy writes it
static long least_in_groups(const char *controller, long (*allowance_in)(const char *),
                            char *tightest) {
  struct search search = {controller, allowance_in, LONG_MAX, tightest};
  os_each_line("/proc/self/cgroup", search_hierarchy, &search);
  return search.least;
}

static long millicores_in(const char *folder) {
  long period = 0;
  long quota = read_numbers(folder, "cpu.max", &period);
  if (!period && (quota = read_numbers(folder, "cpu.cfs_quota_us", NULL)) > 0)
    period = read_numbers(folder, "cpu.cfs_period_us", NULL);
  return quota > 0 && period > 0 ? quota * 1000 / period : LONG_MAX;
}

static char quota_folder[PATH_MAX];

void os_read_throttling(struct os_cpu_limit *limit) {
  char path[PATH_MAX + 16];
  char text[1024];
  if (!limit->millicores)
    return;
  snprintf(path, sizeof path, "%s/cpu.stat", quota_folder);
  const char *line =
      os_read_file(path, text, sizeof text) > 0 ? strstr(text, "\nthrottled_") : NULL;
  limit->is_known = line != NULL;
  if (line) // throttled_usec in version 2, and throttled_time in version 1
    limit->throttled =
        strtoull(strchrnul(line, ' '), NULL, 10) * (strstr(text, "throttled_usec") ? 1000 : 1);
}

static bool has_file(const char *path) {
  return fstatat(AT_FDCWD, path, &(struct stat){0}, 0) == 0;
}

struct os_cpu_limit os_find_cpu_limit(void) {
  cpu_set_t allowed;
  long millicores = least_in_groups("cpu", millicores_in, quota_folder);
  struct os_cpu_limit limit = {.cpus = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0
                                           ? CPU_COUNT(&allowed)
                                           : sysconf(_SC_NPROCESSORS_ONLN),
                               .is_known = has_file("/sys/fs/cgroup/cgroup.controllers") ||
                                           has_file("/sys/fs/cgroup/cpu"),
                               .millicores = millicores < UINT32_MAX ? millicores : 0};
  os_read_throttling(&limit);
  return limit;
}

static long spare_tasks_in(const char *folder) {
  long most = read_numbers(folder, "pids.max", NULL);
  return most > 0 ? most - read_numbers(folder, "pids.current", NULL) : LONG_MAX;
}

struct census {
  uid_t user;
  long tasks;
};

static void count_tasks(pid_t pid, void *context) {
  struct census *census = context;
  char path[32];
  struct stat tasks;
  snprintf(path, sizeof path, "/proc/%d/task", pid);
  if (fstatat(AT_FDCWD, path, &tasks, 0) == 0 && tasks.st_uid == census->user)
    census->tasks += (long)tasks.st_nlink - 2;
}

// RLIMIT_NPROC counts all of a user's threads. They are looked for only if the system has so many.
static bool user_has_spare(long wanted) {
  struct rlimit limit;
  struct census census = {.user = getuid()};
  if (!census.user || getrlimit(RLIMIT_NPROC, &limit) != 0 || limit.rlim_cur > INT_MAX)
    return true;
  char load[128];
  const char *total =
      os_read_file("/proc/loadavg", load, sizeof load) > 0 ? strchr(load, '/') : NULL;
  if (total && strtol(total + 1, NULL, 10) + wanted <= (long)limit.rlim_cur)
    return true;
  os_each_number("/proc", count_tasks, &census);
  return census.tasks + wanted <= (long)limit.rlim_cur;
}

bool os_has_spare_threads(unsigned wanted) {
  return user_has_spare(wanted) && least_in_groups("pids", spare_tasks_in, NULL) >= wanted;
}

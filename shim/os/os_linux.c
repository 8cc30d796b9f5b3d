#include "os/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "sparse.h"

pid_t os_thread_id(void) {
  return (pid_t)syscall(SYS_gettid);
}

void os_thread_name(char out[OS_THREAD_NAME_SIZE]) {
  prctl(PR_GET_NAME, out);
}

void os_name_thread(const char *name) {
  pthread_setname_np(pthread_self(), name);
}

static void (*_Atomic exit_callback)(void *unused);
static pthread_key_t exit_key;
static bool has_exit_key;

static void create_exit_key(void) {
  has_exit_key = pthread_key_create(&exit_key, exit_callback) == 0;
}

bool os_at_thread_exit(void (*callback)(void *unused)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  exit_callback = callback;
  pthread_once(&once, create_exit_key);
  return has_exit_key && pthread_setspecific(exit_key, &exit_key) == 0;
}

// A child may inherit the shim and use the other C library, whose loader ends it over a missing
// name. glibc exports only this one, and musl only pthread_atfork, so neither is required.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((weak)) int __register_atfork(fork_handler *before, fork_handler *in_parent,
                                            fork_handler *in_child, void *library);

void os_at_fork(fork_handler *before, fork_handler *in_parent, fork_handler *in_child) {
  if (__register_atfork)
    __register_atfork(before, in_parent, in_child, NULL);
  else
    ((__typeof__(pthread_atfork) *)dlsym(RTLD_DEFAULT, "pthread_atfork"))(before, in_parent,
                                                                          in_child);
}

bool os_is_privileged(void) {
  return getauxval(AT_SECURE);
}

bool os_random(void *out, size_t size) {
  return getrandom(out, size, GRND_NONBLOCK) >= 0;
}

static uint64_t clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

uint64_t os_monotonic_ns(void) {
  return clock_ns(CLOCK_MONOTONIC);
}

uint64_t os_thread_cpu_ns(void) {
  return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t os_thread_sleeps(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

void *os_pages_alloc(size_t size) {
  return sparse_map(size);
}

void os_pages_free(void *pages, size_t size) {
  if (pages)
    munmap(pages, size);
}

size_t os_read_memory(uintptr_t address, void *out, size_t size) {
  struct iovec local = {out, size};
  struct iovec remote = {(void *)address, size};
  ssize_t count = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
  return count < 0 ? 0 : (size_t)count;
}

ssize_t os_read_file(const char *path, char *out, size_t capacity) {
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return -errno;
  ssize_t length = read(fd, out, capacity - 1);
  length = length < 0 ? -errno : length;
  close(fd);
  out[length < 0 ? 0 : length] = '\0';
  return length;
}

bool os_descriptor_name(int fd, char *out, size_t capacity) {
  char link[40];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  ssize_t length = readlink(link, out, capacity - 1);
  out[length < 0 ? 0 : length] = '\0';
  return length > 0;
}

// Opening a thread's file in /proc costs more than all else that the helper does at a look. They
// are kept open only in a descriptor table that the host cannot reach.
enum { KEPT_FILES = 16 };
static THREAD_LOCAL bool has_own_descriptors;
static struct kept_file {
  const char *name;
  pid_t tid;
  int fd;
} kept_files[KEPT_FILES];

bool os_detach_descriptors(void) {
  enum { CLOSE_RANGE_CALL = 436, UNSHARE_FIRST = 2 }; // Linux 5.9, newer than some libc headers
  has_own_descriptors = syscall(CLOSE_RANGE_CALL, 0, UINT_MAX, UNSHARE_FIRST) == 0;
  memset(kept_files, 0, sizeof kept_files);
  return has_own_descriptors;
}

bool os_trusts_cycle_counter(void) {
  char source[32];
  return os_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                      sizeof source) > 0 &&
         (strcmp(source, "tsc\n") == 0 || strcmp(source, "arch_sys_counter\n") == 0);
}

// Both "max 100000" (cgroup 2) and "-1" (cgroup 1) mean no quota.
static uint32_t lower_by_quota(uint32_t millicores, const char *quota_text, long period) {
  long quota = strtol(quota_text, NULL, 10);
  long allowed = quota > 0 && period > 0 ? quota * 1000 / period : LONG_MAX;
  return allowed < millicores ? (uint32_t)allowed : millicores;
}

static uint32_t lower_by_cgroup1(uint32_t millicores) {
  char quota[32];
  char period[32];
  if (os_read_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota, sizeof quota) <= 0 ||
      os_read_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period, sizeof period) <= 0)
    return millicores;
  return lower_by_quota(millicores, quota, strtol(period, NULL, 10));
}

static uint32_t lower_by_cgroup2(uint32_t millicores) {
  char groups[2048];
  char *group =
      os_read_file("/proc/self/cgroup", groups, sizeof groups) > 0 ? strstr(groups, "0::/") : NULL;
  if (!group)
    return millicores;
  group += strlen("0::");
  // A quota on any ancestor binds too.
  for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
    *end = '\0';
    char path[PATH_MAX];
    char limit[64];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpu.max", group);
    if (os_read_file(path, limit, sizeof limit) > 0)
      millicores = lower_by_quota(millicores, limit, strtol(strchrnul(limit, ' '), NULL, 10));
  }
  return millicores;
}

uint32_t os_usable_millicores(void) {
  cpu_set_t allowed;
  long cores = sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0
                   ? CPU_COUNT(&allowed)
                   : sysconf(_SC_NPROCESSORS_ONLN);
  return lower_by_cgroup1(lower_by_cgroup2((uint32_t)cores * 1000));
}

static bool is_io_uring_poller(const char *tid) {
  char path[320];
  char name[32];
  snprintf(path, sizeof path, "/proc/self/task/%s/comm", tid);
  return os_read_file(path, name, sizeof name) > 0 && strncmp(name, "iou-sqp-", 8) == 0;
}

bool os_has_io_uring_poller(void) {
  int tasks = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (tasks < 0)
    return false;
  // Not opendir, whose buffer would make malloc give this thread an arena.
  _Alignas(struct dirent) char entries[4096];
  bool found = false;
  for (long size; !found && (size = syscall(SYS_getdents64, tasks, entries, sizeof entries)) > 0;) {
    for (long at = 0; !found && at < size;) {
      const struct dirent *entry = (const struct dirent *)(entries + at);
      found = entry->d_name[0] != '.' && is_io_uring_poller(entry->d_name);
      at += entry->d_reclen;
    }
  }
  close(tasks);
  return found;
}

static struct timespec to_timespec(uint64_t ns) {
  return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

uint64_t os_sleep(uint64_t duration, int wake_signal) {
  sigset_t blocked;
  sigfillset(&blocked);
  if (wake_signal)
    sigdelset(&blocked, wake_signal);
  // The raw call writes back the time left, and after SIGSTOP restarts with it. libc hides that.
  struct timespec left = to_timespec(duration);
  uint64_t end = os_monotonic_ns() + duration;
  syscall(SYS_ppoll, NULL, 0, &left, &blocked, _NSIG / 8);
  uint64_t left_ns = (uint64_t)left.tv_sec * 1000000000 + left.tv_nsec;
  if (left_ns < duration)
    return left_ns;
  // qemu-user writes nothing back after a signal, and the whole sleep would pass for a stop.
  uint64_t now = os_monotonic_ns();
  return end > now ? end - now : 0;
}

void os_wait(const _Atomic uint32_t *word, uint32_t value, uint64_t timeout) {
  struct timespec limit = to_timespec(timeout);
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &limit, NULL, 0);
}

void os_wake(const _Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

size_t os_command_line(char *out, size_t capacity) {
  ssize_t size = os_read_file("/proc/self/cmdline", out, capacity);
  return size < 0 ? 0 : (size_t)size;
}

bool os_executable_path(char *out, size_t capacity) {
  ssize_t length = readlink("/proc/self/exe", out, capacity - 1);
  out[length < 0 ? 0 : length] = '\0';
  return length > 0;
}

uint32_t os_thread_count(void) {
  struct stat tasks; // a folder's link count is two more than its subfolders
  return stat("/proc/self/task", &tasks) == 0 ? (uint32_t)tasks.st_nlink - 2 : 0;
}

static bool read_kept(const struct kept_file *file, char *out, size_t capacity) {
  ssize_t length = pread(file->fd, out, capacity - 1, 0);
  out[length < 0 ? 0 : length] = '\0';
  return length > 0;
}

static struct kept_file *find_kept(pid_t tid, const char *name) {
  for (struct kept_file *file = kept_files; file < kept_files + KEPT_FILES; file++)
    if (file->tid == tid && file->name == name)
      return file;
  return NULL;
}

static bool read_task_file(pid_t tid, const char *name, char *out, size_t capacity) {
  static unsigned replaced;
  struct kept_file *file = has_own_descriptors ? find_kept(tid, name) : NULL;
  if (file && read_kept(file, out, capacity)) // or its thread is gone, and another has the number
    return true;
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
  if (!has_own_descriptors)
    return os_read_file(path, out, capacity) > 0;
  file = file ? file : &kept_files[replaced++ % KEPT_FILES];
  if (file->name && file->fd >= 0)
    close(file->fd);
  *file = (struct kept_file){name, tid, open(path, O_RDONLY | O_CLOEXEC)};
  return read_kept(file, out, capacity);
}

// The kernel's encoding of a thread's scheduler clock, from linux/posix-timers.h.
clockid_t os_thread_cpu_clock(pid_t tid) {
  return (clockid_t)(~(unsigned)tid << 3 | 6);
}

bool os_thread_usage(pid_t tid, struct os_usage *usage) {
  struct timespec cpu;
  if (clock_gettime(os_thread_cpu_clock(tid), &cpu) != 0)
    return false;
  usage->cpu = (uint64_t)cpu.tv_sec * 1000000000 + cpu.tv_nsec;
  usage->has_run_queue = true;
  char fields[96];
  usage->run_queue = read_task_file(tid, "schedstat", fields, sizeof fields)
                         ? strtoull(strchrnul(fields, ' '), NULL, 10)
                         : 0;
  return true;
}

bool os_thread_traffic(pid_t tid, uint64_t *bytes) {
  char text[256];
  const char *written =
      read_task_file(tid, "io", text, sizeof text) ? strstr(text, "wchar:") : NULL;
  if (!written)
    return false;
  *bytes =
      strtoull(text + strlen("rchar:"), NULL, 10) + strtoull(written + strlen("wchar:"), NULL, 10);
  return true;
}

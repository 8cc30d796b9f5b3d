#include "os/os_darwin.h"

#include <crt_externs.h>
#include <errno.h>
#include <fcntl.h>
#include <libproc.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "sparse.h"

// In libSystem but in no header. libc++ waits through the first two, and C++ ends its thread-local
// objects through the third, so every compiled program depends on them.
// NOLINTBEGIN(bugprone-reserved-identifier)
int __ulock_wait(uint32_t operation, const void *word, uint64_t value, uint32_t timeout_us);
int __ulock_wake(uint32_t operation, const void *word, uint64_t value);
void _tlv_atexit(void (*callback)(void *), void *argument);
// NOLINTEND(bugprone-reserved-identifier)
enum { COMPARE_AND_WAIT = 1, WAKE_ALL = 0x100, KEEP_ERRNO = 0x1000000 };

// A thread's id is its port, counted from above the highest process id.
enum { FIRST_THREAD_ID = 100000 };
static _Atomic thread_t main_port;

pid_t os_thread_id(void) {
  thread_t port = pthread_mach_thread_np(pthread_self());
  if (!pthread_main_np())
    return (pid_t)(FIRST_THREAD_ID + port);
  main_port = port;
  return getpid();
}

thread_t os_thread_port(pid_t tid) {
  return tid < FIRST_THREAD_ID ? main_port : (thread_t)(tid - FIRST_THREAD_ID);
}

void os_name_thread(const char *name) {
  pthread_setname_np(name);
}

// A key's destructor would run only after dyld has freed the thread's variables.
bool os_at_thread_exit(void (*callback)(void *)) {
  _tlv_atexit(callback, NULL);
  return true;
}

void os_at_fork(fork_handler *before, fork_handler *in_parent, fork_handler *in_child) {
  pthread_atfork(before, in_parent, in_child);
}

bool os_is_privileged(void) {
  return issetugid();
}

// Its sandbox refuses a call, and does not kill.
void os_expect(bool is_on_demand, bool has_lttng) {
  (void)is_on_demand, (void)has_lttng;
}

const char *os_admit(void) {
  return NULL;
}

const char *os_call_that_lttng_lacks(void) {
  return NULL;
}

bool os_may_write_files(void) {
  return true;
}

bool os_is_stderr_ready(void) {
  struct pollfd stream = {STDERR_FILENO, POLLOUT, 0};
  return poll(&stream, 1, 0) != 0 && !(stream.revents & (POLLHUP | POLLERR));
}

bool os_random(void *out, size_t size) {
  arc4random_buf(out, size);
  return true;
}

// This is mach_continuous_time(), by which libuv sets its timers.
uint64_t os_monotonic_ns(void) {
  return clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW);
}

uint64_t os_thread_cpu_ns(void) {
  return clock_gettime_nsec_np(CLOCK_THREAD_CPUTIME_ID);
}

// No count is kept for a thread. One that always grows never vouches that a job stayed awake.
uint64_t os_thread_sleeps(void) {
  return os_monotonic_ns();
}

void *os_pages_alloc(size_t size) {
  return sparse_map(size);
}

void os_pages_free(void *pages, size_t size) {
  if (pages)
    munmap(pages, size);
}

void os_pages_discard(void *start, size_t size) {
  uintptr_t first = ((uintptr_t)start + vm_page_size - 1) & -vm_page_size;
  uintptr_t end = ((uintptr_t)start + size) & -vm_page_size;
  if (first < end)
    madvise((void *)first, end - first, MADV_FREE);
}

void *os_stack_alloc(size_t size) {
  char *pages = os_pages_alloc(vm_page_size + size);
  if (!pages)
    return NULL;
  mprotect(pages, vm_page_size, PROT_NONE);
  return pages + vm_page_size;
}

size_t os_stack_overhead(void) {
  return 0;
}

static bool read_whole(uintptr_t address, void *out, size_t size) {
  vm_size_t copied = 0;
  return vm_read_overwrite(mach_task_self(), address, size, (vm_address_t)out, &copied) ==
             KERN_SUCCESS &&
         copied == size;
}

// Mach copies all or nothing, so what can be read of a range is found page by page.
size_t os_read_memory(uintptr_t address, void *out, size_t size) {
  if (read_whole(address, out, size))
    return size;
  size_t done = 0;
  for (size_t piece; done < size; done += piece) {
    piece = vm_page_size - (address + done) % vm_page_size;
    if (piece >= size - done || !read_whole(address + done, (char *)out + done, piece))
      break;
  }
  return done;
}

size_t os_read_stable(uintptr_t address, void *out, size_t size) {
  return os_read_memory(address, out, size);
}

bool os_descriptor_name(int fd, char *out, size_t capacity) {
  char path[PATH_MAX];
  bool has_path = fcntl(fd, F_GETPATH, path) == 0;
  snprintf(out, capacity, "%s", has_path ? path : "");
  return has_path;
}

bool os_detach_descriptors(void) {
  return false;
}

void os_drop_stderr(void) {}

bool os_trusts_cycle_counter(void) {
  return false; // the system's clock reads the counter itself, with no system call
}

struct os_cpu_limit os_find_cpu_limit(void) {
  return (struct os_cpu_limit){.cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN), .is_known = true};
}

void os_read_throttling(struct os_cpu_limit *limit) {
  (void)limit;
}

bool os_has_spare_threads(unsigned wanted) {
  (void)wanted; // its limit on processes does not count threads
  return true;
}

bool os_has_io_uring_poller(void) {
  return false;
}

bool os_is_io_uring_poller(pid_t tid) {
  (void)tid;
  return false;
}

void os_each_thread(void (*visit)(pid_t tid, void *context), void *context) {
  (void)visit, (void)context;
}

void os_keep_thread_files(pid_t tid) {
  (void)tid;
}

uint64_t os_process_cpu_ns(void) {
  return clock_gettime_nsec_np(CLOCK_PROCESS_CPUTIME_ID);
}

uint32_t os_thread_count(void) {
  struct proc_taskinfo task;
  return proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &task, sizeof task) == sizeof task
             ? (uint32_t)task.pti_threadnum
             : 0;
}

void os_wait(const _Atomic uint32_t *word, uint32_t value, uint64_t timeout) {
  uint64_t microseconds = timeout / 1000 + 1; // 0 would mean for ever
  __ulock_wait(COMPARE_AND_WAIT | KEEP_ERRNO, (const void *)word, value,
               microseconds < UINT32_MAX ? (uint32_t)microseconds : UINT32_MAX);
}

void os_wake(const _Atomic uint32_t *word) {
  __ulock_wake(COMPARE_AND_WAIT | WAKE_ALL | KEEP_ERRNO, (const void *)word, 0);
}

static _Atomic uint32_t is_woken;

void os_become_helper(void) {}

void os_forget_helper(void) {}

bool os_can_end_sleep(void) {
  return true;
}

void os_sleep(uint64_t duration) {
  static const _Atomic uint32_t never;
  os_wait(&never, 0, duration);
}

uint64_t os_sleep_lightly(uint64_t duration) {
  uint64_t end = os_monotonic_ns() + duration;
  os_wait(&is_woken, 0, duration);
  is_woken = 0;
  uint64_t now = os_monotonic_ns();
  return now < end ? end - now : 0;
}

void os_end_sleep(void) {
  is_woken = 1;
  os_wake(&is_woken);
}

size_t os_command_line(char *out, size_t capacity) {
  size_t size = 0;
  out[0] = '\0';
  for (char **word = *_NSGetArgv(); *word && strlen(*word) < capacity - size; word++)
    size += strlcpy(out + size, *word, capacity - size) + 1;
  return size;
}

bool os_executable_path(char *out, size_t capacity) {
  out[0] = '\0';
  return proc_pidpath(getpid(), out, (uint32_t)capacity) > 0;
}

static uint64_t to_ns(time_value_t time) {
  return (uint64_t)time.seconds * 1000000000 + (uint64_t)time.microseconds * 1000;
}

bool os_thread_usage(pid_t tid, struct os_usage *usage) {
  struct thread_basic_info info;
  mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
  if (thread_info(os_thread_port(tid), THREAD_BASIC_INFO, (thread_info_t)&info, &count) !=
      KERN_SUCCESS)
    return false;
  *usage = (struct os_usage){.cpu = to_ns(info.user_time) + to_ns(info.system_time)};
  return true;
}

bool os_cpu_of_thread(pid_t tid, uint64_t *cpu) {
  struct os_usage usage = {0};
  bool is_known = os_thread_usage(tid, &usage);
  *cpu = usage.cpu;
  return is_known;
}

bool os_thread_traffic(pid_t tid, uint64_t *bytes) {
  (void)tid, (void)bytes;
  return false;
}

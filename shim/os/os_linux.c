#include "os/os_linux.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "raw_syscall.h"

pid_t os_thread_id(void) {
  return (pid_t)RAW_SYSCALL(gettid, 0);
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
  return RAW_SYSCALL(getrandom, (long)out, (long)size, GRND_NONBLOCK) >= 0;
}

static uint64_t clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

uint64_t os_monotonic_ns(void) {
  return clock_ns(CLOCK_MONOTONIC);
}

// The two for a thread are also called for jobs that outlive a recording which a new filter has
// ended.
uint64_t os_thread_cpu_ns(void) {
  return os_may(CALL_clock_gettime) ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
}

uint64_t os_process_cpu_ns(void) {
  return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t os_thread_sleeps(void) {
  struct rusage usage = {0};
  if (os_may(CALL_getrusage))
    getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

// The kernel's encoding, from linux/posix-timers.h.
clockid_t os_thread_cpu_clock(pid_t tid) {
  return (clockid_t)(~(unsigned)tid << 3 | 6);
}

size_t os_read_memory(uintptr_t address, void *out, size_t size) {
  struct iovec local = {out, size};
  struct iovec remote = {(void *)address, size};
  ssize_t count = os_may(CALL_process_vm_readv)
                      ? process_vm_readv(os_thread_id(), &local, 1, &remote, 1, 0)
                      : 0;
  return count < 0 ? 0 : (size_t)count;
}

// The kernel reads a signal mask before it looks at what it is asked to do with it.
static bool is_readable(uintptr_t address) {
  uintptr_t word = address & -sizeof(uint64_t);
  return word && RAW_SYSCALL(rt_sigprocmask, -1, (long)word, 0, sizeof(uint64_t)) == -EINVAL;
}

__attribute__((no_sanitize("address"))) size_t os_read_stable(uintptr_t address, void *out,
                                                              size_t size) {
  enum { SMALLEST_PAGE = 4096 };
  size_t done = os_knows_calls() ? os_read_memory(address, out, size) : 0;
  if (done || !is_readable(address))
    return done;
  for (; done < size && ((address + done) % SMALLEST_PAGE || is_readable(address + done)); done++)
    ((char *)out)[done] = ((const volatile char *)address)[done];
  return done;
}

bool os_trusts_cycle_counter(void) {
  char source[32];
  return os_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                      sizeof source) > 0 &&
         (strcmp(source, "tsc\n") == 0 || strcmp(source, "arch_sys_counter\n") == 0);
}

static int add_thread_variables(struct dl_phdr_info *module, size_t size, void *total) {
  (void)size;
  for (size_t i = 0; i < module->dlpi_phnum; i++)
    if (module->dlpi_phdr[i].p_type == PT_TLS)
      *(size_t *)total += module->dlpi_phdr[i].p_memsz + module->dlpi_phdr[i].p_align;
  return 0;
}

size_t os_stack_overhead(void) {
  size_t total = 0;
  dl_iterate_phdr(add_thread_variables, &total);
  return total;
}

bool os_is_stderr_ready(void) {
  struct pollfd stream = {STDERR_FILENO, POLLOUT, 0};
  return !os_may(CALL_ppoll) ||
         RAW_SYSCALL(ppoll, (long)&stream, 1, (long)&(struct timespec){0}) < 0 ||
         stream.revents == POLLOUT;
}

void os_wait(const _Atomic uint32_t *word, uint32_t value, uint64_t timeout) {
  struct timespec limit = os_timespec(timeout);
  RAW_SYSCALL(futex, (long)word, FUTEX_WAIT_PRIVATE, value, (long)&limit);
}

void os_wake(const _Atomic uint32_t *word) {
  RAW_SYSCALL(futex, (long)word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

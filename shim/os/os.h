// What the shim needs from the operating system. One file per system implements it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

// A preloaded library has room in the static TLS block, where access is one instruction.
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

// What cannot be measured in any process on this system, as for gap_report(). An empty one ends it.
extern const struct os_gap { const char *what, *why; } os_gaps[];

// The main thread's is the process's id.
pid_t os_thread_id(void);
enum { OS_THREAD_NAME_SIZE = 16 };
void os_thread_name(char out[OS_THREAD_NAME_SIZE]);
void os_name_thread(const char *name);
// Has the calling thread run `callback` as it ends, while its thread-local variables still hold.
// Every call must pass the same function.
bool os_at_thread_exit(void (*callback)(void *unused));

// As pthread_atfork(), which the shim must not call by name.
typedef void fork_handler(void);
void os_at_fork(fork_handler *before, fork_handler *in_parent, fork_handler *in_child);

// True if the process has more rights than whoever started it, as with set-uid.
bool os_is_privileged(void);
bool os_random(void *out, size_t size);

uint64_t os_monotonic_ns(void);
uint64_t os_thread_cpu_ns(void);
clockid_t os_thread_cpu_clock(pid_t tid); // Linux only
// How often the calling thread has given up its CPU of its own accord.
uint64_t os_thread_sleeps(void);

// Zeroed pages that bypass the host's allocator and cost nothing until touched. NULL on failure.
void *os_pages_alloc(size_t size);
void os_pages_free(void *pages, size_t size);

// Copies from this process without faulting. Returns how many bytes were readable.
size_t os_read_memory(uintptr_t address, void *out, size_t size);

// Linux only. Reads a small file into `out` as a string. Returns its length, or a negative errno.
ssize_t os_read_file(const char *path, char *out, size_t capacity);

// What one of the host's descriptors refers to: a path, or a name such as "pipe:[4711]".
bool os_descriptor_name(int fd, char *out, size_t capacity);

// Gives the calling thread an empty descriptor table of its own, out of the host's reach.
bool os_detach_descriptors(void);

// True if the kernel itself keeps time by the CPU's counter, which is then safe to read directly.
bool os_trusts_cycle_counter(void);

// The cores that this process may use, in thousandths: its affinity, cut by any cgroup quota.
uint32_t os_usable_millicores(void);

// True if a kernel thread serves an io_uring submission queue of this process.
bool os_has_io_uring_poller(void);

// Sleeps with `wake_signal` (0: none) let through. Time spent stopped is added to the sleep, not
// taken from it. Returns how much of `duration` was left when a signal ended it.
uint64_t os_sleep(uint64_t duration, int wake_signal);

// Waits while `*word == value`, for at most `timeout`. Both are safe in a signal handler.
void os_wait(const _Atomic uint32_t *word, uint32_t value, uint64_t timeout);
void os_wake(const _Atomic uint32_t *word);

// The process's arguments, each ended by a zero byte. Returns their total size.
size_t os_command_line(char *out, size_t capacity);
bool os_executable_path(char *out, size_t capacity);
uint32_t os_thread_count(void);

// What a thread of this process has used so far.
struct os_usage {
  uint64_t cpu;       // ns on a CPU
  uint64_t run_queue; // ns ready to run but kept waiting; grows only as the thread gets a CPU
  bool has_run_queue; // false on a system that never tells
};
bool os_thread_usage(pid_t tid, struct os_usage *usage);

// Bytes that a thread has passed through read- and write-like calls.
bool os_thread_traffic(pid_t tid, uint64_t *bytes);

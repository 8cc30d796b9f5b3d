// What the shim needs from the operating system. One file per system implements it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "gap_list.h"

// A preloaded library has room in the static TLS block, where access is one instruction.
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

// What cannot be measured in any process on this system, as for gap_report(). An empty one ends it.
extern const struct os_gap {
  enum gap_id what;
  const char *why;
} os_gaps[];

// The main thread's is the process's id.
pid_t os_thread_id(void);
void os_name_thread(const char *name);
// Has the calling thread run `callback` as it ends, while its thread-local variables still hold.
// Every call must pass the same function.
bool os_at_thread_exit(void (*callback)(void *unused));

// As pthread_atfork(), which the shim must not call by name.
typedef void fork_handler(void);
void os_at_fork(fork_handler *before, fork_handler *in_parent, fork_handler *in_child);

// True if the process has more rights than whoever started it, as with set-uid.
bool os_is_privileged(void);

// Says how the process is to be recorded. It makes no system call.
void os_expect(bool is_on_demand, bool has_lttng);
// Before the shim makes any call that the loader has not: NULL, or why a recording could get the
// process killed, a semicolon, and the fix.
const char *os_admit(void);
// After that: a system call that LTTng makes and that would kill the process, or NULL.
const char *os_call_that_lttng_lacks(void);

// Even after a refusal: whether it is safe to name the program and to add to a file.
bool os_may_write_files(void);

// False if a write there would wait, or raise SIGPIPE.
bool os_is_stderr_ready(void);

bool os_random(void *out, size_t size);

uint64_t os_monotonic_ns(void);
uint64_t os_thread_cpu_ns(void);
uint64_t os_process_cpu_ns(void);
// How often the calling thread has given up its CPU of its own accord.
uint64_t os_thread_sleeps(void);

// Zeroed pages that bypass the host's allocator and cost nothing until touched. NULL on failure.
void *os_pages_alloc(size_t size);
void os_pages_free(void *pages, size_t size);
// Gives the memory back and keeps the addresses. Each byte is then zero, or as it was.
void os_pages_discard(void *start, size_t size);

// The same pages, above a guard. The C library takes os_stack_overhead() of a thread's stack.
void *os_stack_alloc(size_t size);
size_t os_stack_overhead(void);

// Copies from this process without faulting. Returns how many bytes were readable. Only the second
// works in every sandbox, and it is for memory that no other thread may unmap meanwhile.
size_t os_read_memory(uintptr_t address, void *out, size_t size);
size_t os_read_stable(uintptr_t address, void *out, size_t size);

// What one of the host's descriptors refers to: a path, or a name such as "pipe:[4711]".
bool os_descriptor_name(int fd, char *out, size_t capacity);

// Gives the helper a descriptor table of its own, out of the host's reach. Of the host's it keeps
// only stderr, until the second call.
bool os_detach_descriptors(void);
void os_drop_stderr(void);

// True if the kernel itself keeps time by the CPU's counter, which is then safe to read directly.
bool os_trusts_cycle_counter(void);

struct os_cpu_limit {
  uint32_t cpus;       // that its affinity allows
  bool is_known;       // whether it has a quota
  uint32_t millicores; // the tightest quota of its cgroups, or 0
  uint64_t throttled;  // ns for which that group has been held back, summed over CPUs
};
// For the helper. The second brings `throttled` up to date, in the group that the first last found.
struct os_cpu_limit os_find_cpu_limit(void);
void os_read_throttling(struct os_cpu_limit *limit);

// False if a limit on processes is known to leave room for fewer new threads than this.
bool os_has_spare_threads(unsigned wanted);

// True if a kernel thread serves an io_uring submission queue of this process.
bool os_has_io_uring_poller(void);
bool os_is_io_uring_poller(pid_t tid);

// The first thing that the helper calls. The second is for when it is gone, as in a forked child.
void os_become_helper(void);
void os_forget_helper(void);

void os_sleep(uint64_t duration);

// For the helper. Time spent stopped is added to the sleep, not taken from it. Returns how much of
// `duration` was left when it was ended.
uint64_t os_sleep_lightly(uint64_t duration);
// Ends that sleep, or else the next one, if that can be done at all. Safe in a signal handler.
void os_end_sleep(void);
bool os_can_end_sleep(void);

// Waits while `*word == value`, for at most `timeout`. Both are safe in a signal handler.
void os_wait(const _Atomic uint32_t *word, uint32_t value, uint64_t timeout);
void os_wake(const _Atomic uint32_t *word);

// Waits until the word is at least `goal`. False if it was not in time.
static inline bool os_await(const _Atomic uint32_t *word, uint32_t goal, uint64_t patience) {
  uint64_t deadline = os_monotonic_ns() + patience;
  uint32_t value;
  for (uint64_t now; (value = *word) < goal && (now = os_monotonic_ns()) < deadline;)
    os_wait(word, value, deadline - now);
  return value >= goal;
}

// The process's arguments, each ended by a zero byte. Returns their total size.
size_t os_command_line(char *out, size_t capacity);
bool os_executable_path(char *out, size_t capacity);
uint32_t os_thread_count(void);

// Where the system lists them.
void os_each_thread(void (*visit)(pid_t tid, void *context), void *context);
bool os_cpu_of_thread(pid_t tid, uint64_t *cpu);

// For the helper: opens what it will read about a thread. A change of user takes the right away.
void os_keep_thread_files(pid_t tid);

// What a thread of this process has used so far.
struct os_usage {
  uint64_t cpu;       // ns on a CPU
  uint64_t run_queue; // ns ready to run but kept waiting; grows only as the thread gets a CPU
  bool has_run_queue; // false where the system does not tell
};
bool os_thread_usage(pid_t tid, struct os_usage *usage);

// Bytes that a thread has passed through read- and write-like calls.
bool os_thread_traffic(pid_t tid, uint64_t *bytes);

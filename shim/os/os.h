// What the shim needs from the operating system. One file per system implements it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

// A preloaded library has room in the static TLS block, where access is one instruction.
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

pid_t os_thread_id(void);
uint64_t os_monotonic_ns(void);
uint64_t os_thread_cpu_ns(void);

// Zeroed pages that bypass the host's allocator and cost nothing until touched. NULL on failure.
void *os_pages_alloc(size_t size);
void os_pages_free(void *pages, size_t size);

// Copies from this process without faulting. Returns how many bytes were readable.
size_t os_read_memory(uintptr_t address, void *out, size_t size);

// Reads a small file into `out` as a string. Returns its length, or a negative errno.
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

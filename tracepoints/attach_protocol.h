// What `uvscope attach` and the shim agree on. docs/attach.md has the outline.
//
// The shim's thread keeps its descriptors in a table of its own, at fixed numbers. The command
// opens them through /proc/PID/task/TID/fd, so the kernel decides who may: the same user, or root.
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

#include "events.h"
#include "signatures.h"

// While loading: files in memory for the loader's complaint, the shim and the libraries that it
// loads, and a pipe on which a struct host_calls comes once they are filled.
#define ATTACH_ERROR_FD 200
#define ATTACH_SHIM_FD 201
#define ATTACH_FIRST_LIBRARY_FD 202
#define ATTACH_FILES_END 208
#define ATTACH_CALLS_READ_FD 0
#define ATTACH_CALLS_WRITE_FD 1
#define ATTACH_ENTRY "uvscope_serve"

// Afterwards: two pipes, made anew for each recording.
enum { ATTACH_CONTROL_FD = 210, ATTACH_RECORDS_FD = 212 };

// Both sides must agree on this file, and on the layout of the records.
#define ATTACH_VERSION ((uint64_t)1 << 48 | (uint64_t)TRACE_FORMAT << 32 | EVENT_COUNT)

// The first message on the control pipe. The recording lasts while the pipe stays open.
struct attach_request {
  uint64_t version;
  uint64_t nonce;
  uint64_t stall; // 0 for the default
  uint64_t full_detail;
};

// Later, one byte at a time. Any other byte ends the recording.
enum { ATTACH_WRITE_STACKS_AGAIN = 'S' };

// The first message on the records pipe. Records follow, each after its ctf_series as a byte.
struct attach_reply {
  uint64_t nonce;
  uint64_t pause;    // the longest that the hooked functions were barred, in ns
  char refusal[240]; // "" if the recording has begun
};

static inline bool attach_is_epoll(long call) {
#ifdef SYS_epoll_wait
  if (call == SYS_epoll_wait)
    return true;
#endif
  return call == SYS_epoll_pwait;
}

static inline bool attach_is_libuv_poll(long call, uint64_t capacity) {
  return attach_is_epoll(call) && (int)capacity == LIBUV_EVENT_CAPACITY;
}

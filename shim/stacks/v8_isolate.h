// Finds, on an isolate's own thread, the addresses at which others can later read its state.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "stacks/memory.h"
#include "stacks/v8_frames.h"

struct v8_isolate {
  void *address;   // NULL if there is none
  uint32_t serial; // from 1; addresses get reused
  struct v8_code_ranges code;
  uintptr_t microtask_queue;
  uintptr_t async_id;     // Node's execution async id
  uintptr_t async_depth;  // how many scopes are open
  uintptr_t async_scopes; // the pointer to their stack, which moves as it grows
  int searches_left;
  bool lacked_layout; // when it was bound, so that it has only its address and serial
};

struct v8_job {
  uint64_t id; // as `job` in sample.h
  bool in_microtask_queue;
  uint64_t last_async_id; // it grows with each tick, timer and request
  uintptr_t microtask;    // V8's object for the running one; 0 if unknown
};

enum { V8_FULL_COLLECTION = 4 }; // kGCTypeMarkSweepCompact
typedef void v8_gc_callback(void *isolate, int type, int flags);

// Host thread, once.
void v8_isolate_load(void);

// Any thread that knows the isolate to be alive: these only read.
struct v8_code_ranges v8_isolate_code(void *address);
void v8_isolate_bind(struct v8_isolate *isolate, void *address);

// These two run on the isolate's thread, the second under a HandleScope. It may have to be repeated
// until Node has set up the thread.
void v8_isolate_watch_gc(void *address, v8_gc_callback *before, v8_gc_callback *after);
void v8_isolate_find_jobs(struct v8_isolate *isolate);

// Any thread, even after the isolate is gone; async-signal-safe.
struct v8_job v8_isolate_job(const struct v8_isolate *isolate);

// For a job that was read before it was known where an isolate has its microtask. It is
// still 0 unless that job is running yet.
uintptr_t v8_isolate_find_microtask(const struct v8_isolate *isolate, const struct v8_heap *heap,
                                    struct v8_job job);

// The microtasks that are next to run. Returns how many.
size_t v8_queued_jobs(struct memory *memory, uintptr_t queue, uintptr_t *out, size_t capacity);

// The frame by which JavaScript called the native code that is running at `sp`, or 0. On the
// isolate's thread, or while that sleeps.
uintptr_t v8_isolate_exit_frame(const struct v8_isolate *isolate, const struct v8_heap *heap,
                                uintptr_t sp);

// In bytes, or 0 if unknown. On the isolate's thread.
struct v8_heap_size {
  size_t used, limit;
};
struct v8_heap_size v8_isolate_heap_size(void *address);

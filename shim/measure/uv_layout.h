// The private parts of libuv's structures that the shim reads. They are in libuv's headers and so
// in its ABI, and have kept their places through 1.x, although their types and names changed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <uv.h>

// Not uv_walk, which passes over libuv's own handles and relinks every one.
#define UV_FOR_EACH_HANDLE(handle, uv)                                                             \
  for (uv_handle_t *handle = uv_handle_after(&(uv)->handle_queue);                                 \
       (const void *)&handle->handle_queue != &(uv)->handle_queue;                                 \
       handle = uv_handle_after(&handle->handle_queue))

// A queue is a ring of links whose first word is the next link.
static inline uv_handle_t *uv_handle_after(const void *link) {
  return (uv_handle_t *)(*(char *const *)link - offsetof(uv_handle_t, handle_queue));
}

static inline bool uv_queue_has_items(const void *queue) {
  return *(const void *const *)queue != queue;
}

// A timer's node in the heap follows its callback.
static inline const uv_timer_t *uv_earliest_timer(const uv_loop_t *uv) {
  const char *node = uv->timer_heap.min;
  size_t node_offset = offsetof(uv_timer_t, timer_cb) + sizeof(uv_timer_cb);
  return node ? (const uv_timer_t *)(node - node_offset) : NULL;
}

// A handle's flags, from src/uv-common.h
enum { UV_FLAG_CLOSING = 1, UV_FLAG_REFERENCED = 8 };

// With UV_METRICS_IDLE_TIME, the first bit of the internal fields, each wait follows a probe.
static inline bool uv_probes_before_waiting(const uv_loop_t *uv) {
  return uv->internal_fields && (*(const unsigned *)uv->internal_fields & 1);
}

// No release of libuv uses a request's reserved words, and the program may not.
#define UV_REQUEST_WORK(request) ((request)->reserved[3])
#define UV_REQUEST_DONE(request) ((request)->reserved[4])
#define UV_REQUEST_JOB(request) ((request)->reserved[5])

// enum uv__work_kind, from src/uv-common.h
enum { UV_WORK_KIND_CPU, UV_WORK_KIND_FAST_IO, UV_WORK_KIND_SLOW_IO };

// Follows each job through libuv's thread pool by standing in for its two callbacks.
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "events.h"
#include "measure/job.h"

// All loops share one pool. Submitters and workers each have a cache line.
struct pool {
  _Alignas(64) _Atomic uint64_t submitted;
  _Atomic uint32_t max_depth; // the helper takes it, leaving 0
  _Atomic uint32_t size;      // 0 while it is not known
  // Set in its place if the pool may be older than the hooks, for the helper to find libuv by.
  _Atomic uintptr_t libuv_code;
  _Alignas(64) _Atomic uint64_t dequeued;
  _Atomic uint16_t worker_count;                // of those that have been seen to take a job
  _Atomic pid_t worker_tids[POOL_SIZE_MAX + 1]; // by their numbers, which start at 1
};

extern struct pool pool;

typedef void (*pool_work_fn)(struct uv__work *work);
typedef void (*pool_done_fn)(struct uv__work *work, int status);

int pool_hook_queue_work(uv_loop_t *uv, uv_work_t *request, uv_work_cb work, uv_after_work_cb done,
                         int (*original)(uv_loop_t *, uv_work_t *, uv_work_cb, uv_after_work_cb));
void pool_hook_submit(uv_loop_t *uv, struct uv__work *item, int work_kind, pool_work_fn work,
                      pool_done_fn done,
                      void (*original)(uv_loop_t *, struct uv__work *, int, pool_work_fn,
                                       pool_done_fn));

// The job as it stands at `now`, in ticks, without its subject and with `queued` unset.
struct job_event pool_describe(const struct job *job, enum job_state state, uint64_t now);

#define POOL_SIZE_VARIABLE "UV_THREADPOOL_SIZE"

// The size that libuv makes of that variable's value, or of NULL.
uint32_t pool_size_from(const char *text);

// In a forked child, whose pool libuv starts afresh.
void pool_forget(void);

// Takes stack samples of watched threads. docs/stacks.md says how.
// Every function accepts a NULL thread, and then does nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "gap_list.h"
#include "stacks/sample.h"

struct sampler_thread;

// ---- On the host's threads ----

// Call once, before the rest; V8 need not have started. False if libunwind is missing, in which
// case sampling goes on by frame pointers alone.
bool sampler_load(void);

// Watches the calling thread. NULL if out of memory.
struct sampler_thread *sampler_thread_open(void);

// Makes a record from sampler_thread_open_for() the calling thread's own.
void sampler_thread_claim(struct sampler_thread *thread);

// Call on the watched thread each time that V8 compiles a script there: a HandleScope must be
// open. The first call brings JavaScript frames and GC times; the first under one of Node's
// contexts brings `job` and `in_microtask`. Later ones cost a comparison.
void sampler_thread_bind_isolate(struct sampler_thread *thread);

// The calling thread is about to run the callback of a pool job of this kind, a lasting string.
// NULL once it has.
void sampler_note_pool_job(const char *kind);

bool sampler_has_had_isolate(const struct sampler_thread *thread);

// Promises that sampler_isolate_disposing() is called for every isolate.
void sampler_allow_interrupts(void);

// Call on the disposing thread. No other hook is needed.
void sampler_isolate_disposing(void *isolate);

// Call on the watched thread as it ends.
void sampler_thread_exit(struct sampler_thread *thread);

// The JavaScript frames that led to the native call in progress on this watched thread, as far out
// as the nearest native caller, with their awaiting callers and their request.
// False if there are none, during a collection, in a fast API call,
// or while another thread is in here. It calls nothing in V8, but takes tens of microseconds.
bool sampler_here(struct sample *out);

// Call in a forked child, before a new helper starts. Only the calling thread stays watched; the
// others may be freed.
void sampler_after_fork(void);

// ---- On the helper ----

// Watches a thread that has not run any code of ours. `isolate` is NULL, or its live isolate, whose
// collections go unseen until sampler_thread_bind_isolate().
struct sampler_thread *sampler_thread_open_for(pid_t tid, uintptr_t control_block, void *isolate);

// Asks for one sample, unless one is under way or waits to be collected. That of a sleeping thread
// is ready on return. That of a running one comes at the next kernel tick that finds the thread on
// a CPU, and wakes the helper. A thread that may not be signalled yields a sample with no frames.
void sampler_request(struct sampler_thread *thread);

// Whether a request may stand for as long as the thread takes to run. Cancel one once it may not.
bool sampler_can_wait(const struct sampler_thread *thread);
// The time between two kernel ticks, or 0.
uint64_t sampler_tick(void);

// Both replace an earlier request, and are false if no sample is to come. The first is for the
// `ticks`th kernel tick that finds the thread on a CPU. The second leaves a running thread alone.
bool sampler_request_later(struct sampler_thread *thread, unsigned ticks);
bool sampler_request_if_asleep(struct sampler_thread *thread);

// Call after each request and each wake, at once: JavaScript frames are lost if a full collection
// starts first. A sample may be from just after the span that it was asked for, so check `time`.
bool sampler_collect(struct sampler_thread *thread, struct sample *out);

// Call whenever a span that was sampled ends. It withdraws the request and drops its sample.
void sampler_cancel(struct sampler_thread *thread);

// For a thread that is known to run JavaScript: notes a gap if its isolate was never found.
void sampler_expect_javascript(const struct sampler_thread *thread);

// The heap's bytes after the latest full collection. False if there was none since the last call.
bool sampler_take_heap(struct sampler_thread *thread, uint64_t *time, uint64_t *used,
                       uint64_t *limit);

// Call after sampler_thread_exit().
void sampler_thread_free(struct sampler_thread *thread);

// ---- On any thread ----

// Time in GC pauses, a running one included. A few loads, unless one is running.
uint64_t sampler_gc_ns(const struct sampler_thread *thread);

// The same from a monotonic instant on. Exact within the last 250 pauses. From there to 10 s back,
// it may also count pauses of the 40 ms before `instant`; beyond that it counts too little.
uint64_t sampler_gc_ns_since(const struct sampler_thread *thread, uint64_t instant);

// For the four gaps of stacks. NULL if the feature works, otherwise a constant sentence with the
// cause and the fix. Some gaps show only once a sample has been tried, so ask again after sampling.
const char *sampler_gap(enum gap_id feature);

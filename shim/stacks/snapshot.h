// How the sampler gets a copy of a thread. One file per system implements the snapshot_ functions.
#pragma once

#include <stdatomic.h>

#include "os/os.h"
#include "stacks/capture.h"
#include "stacks/gc_log.h"
#include "stacks/sampler.h"
#include "stacks/walk.h"

// Who may touch the capture: the handler in CAPTURING, and the helper in IDLE and READY.
enum stage { IDLE, ARMED, CAPTURING, READY };

#define STACK_UNKNOWN SIZE_MAX
#define STACK_CHANGING (SIZE_MAX - 1)

struct sampler_thread {
  pid_t tid;
  uintptr_t control_block;
  atomic_bool exited;
  struct v8_isolate isolate; // written by the thread itself, as are the next two
  _Atomic bool has_had_isolate;
  _Atomic bool wants_interrupt;     // to try the layout again
  _Atomic size_t signal_stack_size; // STACK_UNKNOWN until the thread has run code of ours
  _Atomic int timer;
  const char *_Atomic pool_job;
  struct walk_thread walks; // the helper's, as are the next four
  bool was_unanswered;      // a timer was deleted with no capture to show for it
  bool is_patient;          // the timer is for a later tick, so its silence means nothing
  unsigned times_blocked;
  uint64_t first_request;
  _Atomic enum stage stage;
  struct gc_log gc;
  _Atomic uint64_t heap_used, heap_limit; // after the last full collection
  _Atomic uint64_t heap_time;             // 0 once the helper has taken them
  struct capture capture;
};

extern THREAD_LOCAL struct sampler_thread *sampler_self;
extern const char *_Atomic sampler_gaps[GAP_COUNT];

static inline bool advance(struct sampler_thread *thread, enum stage from, enum stage to) {
  return atomic_compare_exchange_strong(&thread->stage, &from, to);
}

// Completes a capture that has its registers. The thread must be in a handler, asleep or suspended,
// so that all of it is of one instant. Async-signal-safe: it neither locks nor allocates.
void sampler_capture_state(struct sampler_thread *thread);

// On the host's threads. The second describes the caller, and the third readies it.
void snapshot_load(void);
void snapshot_identify(struct sampler_thread *thread);
void snapshot_claim(struct sampler_thread *thread);
void snapshot_after_fork(void);

// Linux only. As sigaltstack, through `call`.
int snapshot_change_signal_stack(const stack_t *wanted, stack_t *previous,
                                 int (*call)(const stack_t *, stack_t *));

// The rest is for the helper. True if there is a capture now, or is about to be. If no memory
// can be read, it is only worth learning whether the thread sleeps.
bool snapshot_request(struct sampler_thread *thread, bool can_read_memory);

// These two are as their namesakes in sampler.h.
bool snapshot_request_later(struct sampler_thread *thread, unsigned ticks);
bool snapshot_request_if_asleep(struct sampler_thread *thread);

// False if a capture has begun, and has yet to be collected.
bool snapshot_disarm(struct sampler_thread *thread);

// Before the record is freed.
void snapshot_forget(struct sampler_thread *thread);

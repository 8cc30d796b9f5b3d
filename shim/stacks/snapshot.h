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

struct sampler_thread {
  pid_t tid;
  clockid_t cpu_clock;
  uintptr_t control_block;
  atomic_bool exited;
  struct v8_isolate isolate; // written by the thread itself
  struct walk_thread walks;  // the helper's, as are the next four
  int timer;
  bool may_have_signal; // a timer was stopped with no capture to show for it
  unsigned times_blocked;
  uint64_t first_request;
  _Atomic enum stage stage;
  struct gc_log gc;
  struct capture capture;
};

extern THREAD_LOCAL struct sampler_thread *sampler_self;
extern const char *_Atomic sampler_gaps[SAMPLER_FEATURE_COUNT];

static inline bool advance(struct sampler_thread *thread, enum stage from, enum stage to) {
  return atomic_compare_exchange_strong(&thread->stage, &from, to);
}

// Completes a capture that has its registers. The thread must be in a handler, asleep or suspended,
// so that all of it is of one instant. Async-signal-safe: it neither locks nor allocates.
void sampler_capture_state(struct sampler_thread *thread);

// On the host's threads. The second describes the caller.
void snapshot_load(void);
void snapshot_identify(struct sampler_thread *thread);
void snapshot_after_fork(void);

// The rest is for the helper. True if there is a capture now, or is about to be.
bool snapshot_request(struct sampler_thread *thread);

// False if a capture has begun, and has yet to be collected.
bool snapshot_disarm(struct sampler_thread *thread);

// Before the record is freed.
void snapshot_forget(struct sampler_thread *thread);

// A loop that is waiting or frozen when a recording begins runs no hook, perhaps for good. Until it
// does, the helper keeps that loop's record in its place, going by what it sees from outside.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

struct proxy_loop {
  _Atomic bool is_active;
  bool is_claimed; // the thread itself has taken up its record, if not yet its loop's
  bool has_isolate;
  bool wants_sample;
  unsigned vague_samples; // that did not tell a phase
  uintptr_t control_block;
  struct loop *loop; // NULL until the thread is known to run one
  int own_descriptor, nested_descriptor;
  uint64_t seen_at; // ticks at which it was last seen waiting, with `cpu` used
  uint64_t cpu;
};

// Under the threads' lock. `since` is in ticks, and `cpu` is what the thread has used by now.
void proxy_loop_note_waiting(struct proxy_loop *proxy, uint64_t since, uint64_t cpu);
void proxy_loop_note_busy(struct proxy_loop *proxy, uint64_t since);
void proxy_loop_note_woken(struct proxy_loop *proxy, uint64_t cpu);

// Has the isolate's thread finish binding its sampler, as soon as it runs JavaScript.
void proxy_loop_bind_isolate(void *isolate);

// On the thread itself: its hooks keep the loop's record from here on.
void proxy_loop_hand_over(struct thread *thread);

// On the thread itself, as it ends.
void proxy_loop_finish(struct thread *thread);

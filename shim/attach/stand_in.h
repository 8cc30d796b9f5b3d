// A loop that is waiting or frozen when a recording begins runs no hook, perhaps for good. Until it
// does, the helper keeps that loop's record in its place, going by what it sees from outside.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

struct stand_in {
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

// On the helper: gives every thread a record, before any may take one up.
void stand_ins_open(void);

// On the helper. Returns how soon it must be called again.
uint64_t stand_ins_look(void);

// On the thread itself: its hooks keep the loop's record from here on.
void stand_in_hand_over(struct thread *thread);

// On the thread itself, as it ends.
void stand_in_finish(struct thread *thread);

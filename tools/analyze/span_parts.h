// Cuts a span where its samples show that the loop was not busy: it waited, or shut down.
#pragma once

#include "analyze/trackers.h"

enum part_kind {
  PART_BUSY,
  PART_WAITING, // a Worker in Atomics.wait; for the gate, tooling too
  PART_DEAD,    // Node, between two runs of a loop that has nothing left
  PART_SHUTDOWN,
};

struct span_part {
  enum part_kind kind;
  struct span_event span;
  double job_share; // as in a stall
};

// Of span_part, in order of time. Most spans are one busy part.
GArray *span_parts(struct loop *loop, const struct span_event *span);

// Adds the stretch of `whole` from `begin` to `end`, unless it is empty.
void span_parts_add(GArray *parts, const struct span_event *whole, enum part_kind kind,
                    uint64_t begin, uint64_t end);

// How much of a stretch the thread ran or slept, as against being kept off the CPU.
double span_own_time(struct loop *loop, uint64_t begin, uint64_t end);

// The culprit only asked the process to exit.
bool merely_exits(const struct blame *blame);

double span_duration(const struct span_event *span);
uint64_t span_end(const struct span_event *span);

// Cuts a span where its samples show that the loop was not busy: it waited, or shut down.
#pragma once

#include "analyze/trackers.h"

enum part_kind {
  PART_BUSY,
  PART_WAITING, // a Worker in Atomics.wait
  PART_DEAD,    // Node, between two runs of a loop that has nothing left
  PART_SHUTDOWN,
};

struct span_part {
  enum part_kind kind;
  struct span_event span;
};

// Of span_part, in order of time. Most spans are one busy part.
GArray *span_parts(struct loop *loop, const struct span_event *span);

// The culprit only asked the process to exit.
bool merely_exits(const struct blame *blame);

double span_duration(const struct span_event *span);
uint64_t span_end(const struct span_event *span);

// Adds up the long spans of one stretch by their code, request and cause.
#pragma once

#include "ctf_totals.h"
#include "history_evidence.h"
#include "history_stacks.h"

enum { STALL_SUMS_MAX = 1024, PICKED_SLOTS = 16 };

// Large, but only the pages in use are ever written.
struct stall_sums {
  struct history_stacks *stacks;
  const struct history_evidence *evidence;
  uint64_t stall;                              // spans under it are added up apart
  struct stall_sum_event picked[PICKED_SLOTS]; // by loop, the latest span that stands for others
  size_t count;
  struct stall_entry {
    uint64_t rank, key;
    struct stall_sum_event sum;
  } entries[STALL_SUMS_MAX + 4 * LOOP_SLOTS]; // each loop has room for what has no culprit
};

// This uses up the pauses that lie in the span.
void stall_sums_add_span(struct stall_sums *sums, const struct span_event *span, uint32_t tid);
void stall_sums_add(struct stall_sums *sums, struct stall_sum_event sum);
// Writes them and starts over. Every stall is in one that is written. `scale` is 1 for as many
// as a minute keeps.
void stall_sums_put(struct stall_sums *sums, struct fold_output *output, size_t scale);

// Adds up the profile of one stretch, and cuts it down to a few stacks with the same shares.
#pragma once

#include "history_evidence.h"
#include "history_stacks.h"

enum { PROFILE_SUMS_MAX = 1 << 16 };

// Large, but only the pages in use are ever written.
struct profile_sums {
  struct history_stacks *stacks;
  size_t count;
  struct profile_entry {
    uint64_t order;
    uint64_t key;
    struct profile_sum_event sum;
  } entries[PROFILE_SUMS_MAX];
};

void profile_sums_add(struct profile_sums *sums, struct profile_sum_event sum);
void profile_sums_add_sample(struct profile_sums *sums, uint32_t loop, enum profile_part part,
                             const struct sample_event *sample, uint64_t weight);
void profile_sums_add_span(struct profile_sums *sums, const struct span_event *span,
                           struct sightings samples, uint32_t tid);
// Writes them and starts over. `scale` is 1 for as many as a minute keeps.
void profile_sums_put(struct profile_sums *sums, struct fold_output *output, size_t scale);

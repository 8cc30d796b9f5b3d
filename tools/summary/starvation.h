// Says, for the jobs that waited long, why they did and what held the workers meanwhile.
#pragma once

#include "analyze/trackers.h"

// Adds a starvation to `out` for each kind and reason with a wait of `threshold` or more.
void starvation_find(const struct process *process, double threshold, GPtrArray *out);
void starvation_free(struct starvation *starvation);

// libuv lets DNS look-ups take only this many workers.
static inline unsigned dns_worker_limit(unsigned pool_size) {
  return (pool_size + 1) / 2;
}

// Replays the recorded jobs, as they arrived, through pools of other sizes.
#pragma once

#include "summary/pool.h"

struct replay_input {
  const struct job *jobs; // in order of arrival
  size_t count;
  const GPtrArray *kinds;
  double cores;
  uint64_t end; // a job that has not started by then has waited until then
};

// `max_waits` is to be freed.
struct what_if replay_run(const struct replay_input *input, unsigned size);

// Fills in the pool's what_if, sufficient_size and is_cpu_bound.
void replay_what_if(struct pool *pool);

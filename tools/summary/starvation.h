// Sweeps the slow jobs in order of time, to say why each waited and what held the workers.
#pragma once

#include "summary/pool.h"

// Fills in the pool's own_waits, and its victims: the waits of `threshold` or more.
void starvation_find(struct pool *pool, double threshold, bool excuse);
void starvation_free(struct starvation *starvation);

// Whether these jobs waited for a CPU, and not for a worker.
static inline bool starvation_had_room(const struct starvation *victim) {
  return victim->beside_free_worker == victim->count;
}

static inline bool job_waited_in_window(const struct process *process, const struct job *job,
                                        double least) {
  return job->wait >= least && job->state != JOB_CANCELLED &&
         window_overlap(process, job->queued, job->queued + (uint64_t)job->wait) > 0;
}

// Adds a process's pool to its slices, from its summaries and slow jobs.
#pragma once

#include "analyze/trackers.h"

struct pool_tracker *pool_tracker_new(void);
void pool_tracker_free(struct pool_tracker *pool);
void pool_take(struct process *process, const struct event *event);
// Recent times and their sum can both be read, in either order. True for whichever comes second.
bool pool_has_times_already(struct process *process, const struct event *event);
void pool_make_unknown(struct process *process);

// Adds the queue as it stands. The second also counts the times of its jobs so far.
void pool_peek(const struct process *process, struct slice *slice);
void pool_finish(struct process *process, struct slice *slice);

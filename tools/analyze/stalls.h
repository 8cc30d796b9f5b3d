// Judges each long span once all that bears on it has arrived, and counts it where it belongs.
#pragma once

#include "analyze/trackers.h"

void stalls_judge_until(struct process *process, uint64_t instant);
// At the end of the trace, unfinished spans too.
void stalls_judge_rest(struct process *process);
void stalls_rank_groups(struct model *model);

// The longest stall that has the group's leading cause as its own; or else the longest.
const struct stall *stall_group_example(const struct stall_group *group);

// The span or start-up that a loop is in as of the last heartbeat, explained but not counted.
// NULL if there is none. Release it with stall_unref().
struct stall *stall_in_progress(struct loop *loop);

// Stalls are shared by counting references. The second takes NULL.
struct stall *stall_ref(struct stall *stall);
void stall_unref(struct stall *stall);
void stall_group_free(struct stall_group *group);

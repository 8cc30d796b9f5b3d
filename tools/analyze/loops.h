// Builds each loop's totals from its summaries.
#pragma once

#include "analyze/trackers.h"

// How long a Node loop may load before it is taken to be running with its entry module unseen.
#define LOADING_PATIENCE (60 * SECOND)

void loops_take(struct process *process, const struct event *event);
void loops_finish(struct process *process);
void loop_free(struct loop *loop);

// A short loop that the main thread ran before its real one becomes a nested part of start-up.
// Until that can be known, a loop's spans are not judged.
void loops_settle_roles(struct process *process);
bool loop_role_is_settled(const struct loop *loop);

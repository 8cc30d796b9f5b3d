// A follower that falls behind finds that its next events were folded into totals at the size cap.
// Those count from the process's start, so what it missed is the totals less all that it has read.
#pragma once

#include "analyze/trackers.h"

struct catch_up *catch_up_new(void);
void catch_up_free(struct catch_up *catch_up);

// The events from here to the next heartbeat are totals.
void catch_up_begin(struct process *process);
// Sees every event. True for one that is part of such totals, and must not count by itself.
bool catch_up_take(struct process *process, const struct event *event);

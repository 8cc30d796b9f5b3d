// Ties a process's instants to the clock, and places the window among them.
#pragma once

#include "analyze/trackers.h"

// Until its clock is known, none of a process is in a window by the clock.
void clock_init(struct process *process);
// For a process that has just been described.
void clock_begin(struct process *process, int64_t wall_offset);
// Takes the offset of a heartbeat, once the period that it ends is accounted for.
void clock_take(struct process *process, const struct heartbeat_event *heartbeat);

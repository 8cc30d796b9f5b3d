// Takes the stretches of a trace's history, in which stalls and samples are added up already.
#pragma once

#include "analyze/trackers.h"

void history_take(struct process *process, const struct event *event);

// Whether sums tell of all the stalls in the summaries that are being read.
bool history_has_stall_sums(const struct process *process);

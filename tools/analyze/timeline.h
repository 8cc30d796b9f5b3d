// Lists single things in the slice being made, if they are wanted and lie in the window.
#pragma once

#include "analyze/trackers.h"

void timeline_take(struct process *process, const struct event *event);
void timeline_add_span(const struct loop *loop, enum moment_kind kind, uint64_t start,
                       const uint64_t phases[PHASE_COUNT]);
void timeline_add_judged(struct stall *span);

// Judges each long span once all that bears on it has arrived, and counts it where it belongs.
#pragma once

#include "analyze/trackers.h"

void stalls_judge_until(struct process *process, uint64_t instant);
// At the end of the trace, unfinished spans too.
void stalls_judge_rest(struct process *process);
// Adds the spans that are not judged yet, and the stall or start-up that the loop is in.
void stalls_peek(struct loop_slice *part);

// The size cap folds stalls into a summary. They count, with no cause and no date but `since`.
struct stall_totals stalls_in_summary(const struct loop *loop,
                                      const struct loop_summary_event *summary);
void stalls_add_folded(struct loop *loop, struct stall_totals totals, uint64_t since,
                       double longest, enum phase phase);

// Finds the stretches in which a loop was overloaded or spun. Each joins the slice in which it
// ends.
#pragma once

#include "analyze/trackers.h"

// `span` is the length of the one long span that `busy` stands for, or 0.
void episodes_add_time(struct loop *loop, uint64_t start, double busy, double waited, double span);
void episodes_add_spin(struct loop *loop, const struct spin_event *spin);
void episodes_add_sample(struct process *process, const struct sample_event *sample);
// For a follower, which cannot wait for the loop's next event to show that an episode is over.
void episodes_end_past(struct loop *loop);
void episodes_finish(struct loop *loop);
void episodes_clear(struct loop *loop);

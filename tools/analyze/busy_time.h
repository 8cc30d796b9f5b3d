// Feeds each loop's profile with its busy time, and with the samples that fell in it.
#pragma once

#include "analyze/trackers.h"

// The total of some short spans.
void busy_time_add_short(struct loop *loop, double time);
// Of history, from about `time`.
void busy_time_add_sum(struct loop *loop, const struct profile_sum_event *sum, uint64_t time);

// Call these in order of time. The samples before `until` that no long span has claimed are of
// short spans; or, for the second, of time in which the loop was not busy.
void busy_time_take_samples(struct loop *loop, uint64_t until);
void busy_time_drop_samples(struct loop *loop, uint64_t until);
// A long span, or its busy part.
void busy_time_add_span(struct loop *loop, uint64_t start, uint64_t end);

// The sampled stacks of the stalls that count, as the profile formats and the flame graph need
// them.
#pragma once

#include "summary/summary.h"

// A new array of stack_time, heaviest first.
GArray *stall_stacks_of(const struct loop_slice *part);

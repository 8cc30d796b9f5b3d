// The sampled stacks of a loop, as the profile formats and the flame graph need them.
#pragma once

#include "summary/summary.h"

// New arrays of stack_time, heaviest first: of the stalls that count, and of all busy time.
GArray *stall_stacks_of(const struct loop_slice *part);
GArray *busy_stacks_of(const struct loop_slice *part);

// False for the runtime's frames between the code that runs and the functions that await it.
bool stack_draws(const struct stack *stack, size_t index);

// Picks the culprit: the commonest innermost frame of the user's own code.
#pragma once

#include "analyze/trackers.h"

// `profile` is an array of stack_time. Where no sample reaches the user's code, the innermost
// frame of a dependency stands in. Node's and libuv's own code is never blamed.
struct blame blame_profile(const GArray *profile);

// Adds time to a stack's entry in a profile. A NULL stack is ignored.
void profile_add(GArray *profile, const struct stack *stack, double time);
GArray *profile_new(void);

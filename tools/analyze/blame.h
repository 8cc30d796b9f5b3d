// Picks the culprit: the commonest innermost frame of the user's own code.
#pragma once

#include "analyze/stall.h"

// `profile` is an array of stack_time. Where most samples never reach the user's code, as in a
// dependency's own callback, the dependency's innermost frame stands in. Node's and libuv's code is
// never blamed, and nor is any other that has less than `least_share` beside it.
struct blame blame_profile(const GArray *profile, double least_share);

// Adds time to a stack's entry in a profile. A NULL stack is ignored.
void profile_add(GArray *profile, const struct stack *stack, double time);
void profile_add_served(GArray *profile, const struct stack *stack, const struct request *request,
                        double time);
GArray *profile_new(void);

// Divides a culprit's time by the next frame of the user's code.
#pragma once

#include "analyze/stall.h"

struct caller {
  struct frame frame; // with no `function` for the time in which the culprit had no such caller
  double time;
};

// Of caller, in no order.
GArray *callers_new(void);
// Adds `share` of the stall's profile.
void callers_add_stall(GArray *callers, const struct stall *stall, double share);
void callers_merge(GArray *into, const GArray *from);

// A new array of those that have a function, largest first, with shares in place of times.
GArray *callers_by_share(const GArray *callers);

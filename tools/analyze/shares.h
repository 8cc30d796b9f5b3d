// Divides the time of a culprit's stalls among frames of the user's code.
#pragma once

#include "analyze/stall.h"

struct share {
  struct frame frame; // with no `function` for time that no frame has
  double time;
  struct stall *example; // of a place: the longest stall that was blamed on that very line, or NULL
};

// Of share, in no order.
GArray *shares_new(void);
void shares_merge(GArray *into, const GArray *from);

// These add `part` of the stall's profile. The first divides the culprit's time by the next frame
// of the user's code. The second divides all of it among the culprit's lines and other functions.
void shares_add_callers(GArray *callers, const struct stall *stall, double part);
void shares_add_places(GArray *places, struct stall *stall, double part);

// A new array of those that have a function, largest first, with times as shares of the whole.
GArray *shares_ranked(const GArray *shares);

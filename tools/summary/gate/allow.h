// Which stalls the budget's `allow` entries cover.
#pragma once

#include "summary/gate/budget.h"

// A function or a line covers all that it calls. A whole file covers only the culprit and its
// callees, as nearly everything is called from the entry file.
bool allow_covers(const char *entry, const struct frame *frame, bool is_caller);

// Whether that entry covers any of the stall.
bool allow_matches(const char *entry, const struct stall *stall);

// Whether the entries together cover enough of it. `other` gets the time that they leave.
bool allow_stall(const struct budget *budget, const struct stall *stall, double *other);

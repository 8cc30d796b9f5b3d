// Which stalls the budget's `allow` entries cover.
#pragma once

#include "summary/gate/budget.h"

// The entry that covers this frame of a stack, or NULL. A function covers all that it calls. A file
// covers only the culprit and its callees, as nearly everything is called from the entry file.
const char *allow_frame(const struct budget *budget, const char *function, const char *file,
                        bool is_caller);

// The entry that covers this stall, or NULL.
const char *allow_stall(const struct budget *budget, const struct stall *stall);

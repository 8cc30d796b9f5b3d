// Which processes of a run are judged.
#pragma once

#include "summary/gate/budget.h"

// By a part of "node src/server.js", by the end of its script's path, or by its pid.
bool process_matches(const struct process *process, const char *pattern);

// Whether --process leaves it in.
bool process_is_selected(const struct budget *budget, const struct process *process);

// The same, unless it is tooling through and through, as npm is.
bool process_is_judged(const struct budget *budget, const struct process *process);

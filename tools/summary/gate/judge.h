// Holds a run to each limit of its budget.
#pragma once

#include "summary/gate/reading.h"
#include "summary/gate/verdict.h"

// Adds a result for each limit, and notes on what was set aside.
void judge_run(struct verdict *verdict, const struct judged_run *run);

// A reading that is over `fails_above` is a breach, whatever else is in doubt. It passes only if it
// cannot be over `passes_up_to`.
enum outcome judge_reading(const struct reading *reading, double passes_up_to, double fails_above);

// "152 ms", or "under 10 ms" where only a bound is known.
const char *say_reading(enum metric metric, const struct reading *reading, double limit);

// The same for programs. Where only a bound is known, that is the value.
void result_set_figures(struct result *result, enum metric metric, const struct reading *reading,
                        double limit);

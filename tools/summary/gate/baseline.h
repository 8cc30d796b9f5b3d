// Compares a run with an earlier one.
#pragma once

#include "summary/gate/figures.h"
#include "summary/gate/verdict.h"

// Reads the budget's baseline, a trace or a saved report. False after a message.
bool baseline_load(struct figures *baseline, const struct budget *budget);

// Adds a result for each figure that is judged, and notes on what else changed.
void baseline_judge(struct verdict *verdict, const struct judged_run *run,
                    const struct figures *baseline);

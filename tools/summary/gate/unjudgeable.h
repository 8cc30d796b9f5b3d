// Why a run may prove nothing about a limit.
#pragma once

#include "summary/gate/run.h"

// The reason and its fix, as sentences; or NULL if a value within the limit can be believed.
const char *why_unjudgeable(const struct judged_run *run, const struct limit *limit,
                            bool has_value);

bool is_nearly_all_startup(double startup, double rest);

// True for ANY_PHASE.
bool phase_is_measured(const struct process *process, int phase);

// Whether a process that lacks `gap` can hide a breach of this limit.
bool gap_bears_on(enum gap_id gap, const struct limit *limit, const struct budget *budget);

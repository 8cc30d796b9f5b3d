// How a shortage of CPU, and the use of it, read in a sentence. Results are those of say().
#pragma once

#include "summary/summary.h"

extern const char *const off_cpu_names[OFF_CPU_COUNT]; // NULL for OFF_CPU_UNKNOWN
extern const char *const cpu_user_names[CPU_USER_COUNT];

// "throttled by its CPU quota of 0.25 cores, which the thread pool used up". NULL if unknown.
const char *say_off_cpu(const struct stall *stall);
// What to do about that.
const char *say_off_cpu_remedy(const struct stall *stall);

// Where the process's CPU went, if nobody would have expected it. Otherwise NULL.
const char *say_cpu_surprise(const struct process_summary *entry);

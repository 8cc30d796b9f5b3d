// Tells a long job that sleeps from one that computes, by its worker's clocks. For the helper only.
#pragma once

#include "helper/report.h"
#include "measure/job.h"

// For how long a running job has been asleep as the period ends: 0 if it is awake, and negative if
// that is not known.
int64_t job_sleep_length(const struct job *job, const struct period *period);

// Adds up job_times events, kind by kind.
#pragma once

#include "buckets.h"
#include "thresholds.h"

// Large, but only the pages in use are ever written. All zeros is empty.
struct job_times_sums {
  struct job_times_event events[JOB_KIND_MAX];
  struct bucket_writer writers[3];
  struct bucket_sum sums[JOB_KIND_MAX][3];
};

void job_times_add(struct job_times_sums *sums, const struct job_times_event *times);

// NULL if the kind has none. Its histograms last until the next call.
struct job_times_event *job_times_of(struct job_times_sums *sums, uint32_t kind);

void job_times_clear(struct job_times_sums *sums);

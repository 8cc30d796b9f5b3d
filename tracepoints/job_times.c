#include "job_times.h"

#include <string.h>

void job_times_add(struct job_times_sums *sums, const struct job_times_event *times) {
  uint32_t kind = times->kind % JOB_KIND_MAX;
  struct job_times_event *total = &sums->events[kind];
  total->kind = kind;
  total->begin = total->end && total->begin < times->begin ? total->begin : times->begin;
  total->end = total->end > times->end ? total->end : times->end;
  total->worked += times->worked;
  bucket_sum_add(&sums->sums[kind][0], times->waits);
  bucket_sum_add(&sums->sums[kind][1], times->runs);
  bucket_sum_add(&sums->sums[kind][2], times->deliveries);
}

struct job_times_event *job_times_of(struct job_times_sums *sums, uint32_t kind) {
  struct job_times_event *total = &sums->events[kind];
  if (!total->end)
    return NULL;
  total->waits = bucket_sum_encode(&sums->sums[kind][0], &sums->writers[0]);
  total->runs = bucket_sum_encode(&sums->sums[kind][1], &sums->writers[1]);
  total->deliveries = bucket_sum_encode(&sums->sums[kind][2], &sums->writers[2]);
  return total;
}

void job_times_clear(struct job_times_sums *sums) {
  for (uint32_t kind = 0; kind < JOB_KIND_MAX; kind++) {
    if (!sums->events[kind].end)
      continue;
    sums->events[kind] = (struct job_times_event){0};
    memset(sums->sums[kind], 0, sizeof sums->sums[kind]);
  }
}

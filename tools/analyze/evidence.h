// Keeps what the watchdog saw of each thread until the spans that it explains are judged.
#pragma once

#include "analyze/trackers.h"

void evidence_take(struct process *process, const struct event *event);
void evidence_free(struct evidence *evidence);

// NULL if the watchdog never looked at the thread.
const struct evidence *evidence_of(const struct process *process, uint32_t tid);

// Each loop of a thread says from when on it needs the evidence. What none needs is then forgotten,
// but for the last usage reading before it.
void evidence_keep(struct process *process, uint32_t tid, uint64_t since);
void evidence_forget(struct process *process, uint32_t tid);

// Those of a thread from `begin` up to `end`.
struct samples {
  const struct sample *first;
  const struct sample *end;
};
struct samples evidence_samples(const struct process *process, uint32_t tid, uint64_t begin,
                                uint64_t end);

// How many of the readings are older than `instant`.
guint evidence_usages_before(const struct evidence *evidence, uint64_t instant);

// The time between two samples of a span of this age.
static inline double sample_interval(double age) {
  return MAX(SAMPLE_INTERVAL_NS, age / SAMPLES_PER_DOUBLING);
}

// Builds a process's pool from its summaries and slow jobs.
#pragma once

#include "analyze/trackers.h"

#define STARVED_WAIT (50 * MS)
#define STUCK_RUN SECOND

void pool_init(struct pool *pool);
void pool_clear(struct pool *pool);
void pool_take(struct process *process, const struct event *event);
// Recent times and their sum can both be read, in either order. True for whichever comes second.
bool pool_has_times_already(struct process *process, const struct event *event);
void pool_finish(struct process *process);

// The stack that submitted a job, if that job was sampled.
const struct stack *pool_site_of(const struct process *process, uint64_t job);

static inline const struct job_kind *pool_kind_of(const struct pool *pool, const struct job *job) {
  return pool->kinds->pdata[job->kind];
}

// The name of a kind by its number in the trace, once the trace has given it.
const char *pool_kind_name(const struct pool *pool, uint32_t number);

// A process's thread pool over the whole window: who waited, behind what, and what would help.
#pragma once

#include "analyze/slice.h"

#define STUCK_RUN SECOND

enum starvation_reason { REASON_WORKERS_BUSY, REASON_SLOW_IO_CAP, REASON_COUNT };

struct holder {
  const struct job_kind *kind;
  double share; // of the time for which workers were held
  struct blame site;
  GArray *requests; // of request_time, for those of its jobs that were sampled
};

// The jobs of one kind that waited long for one reason.
struct starvation {
  const struct job_kind *kind;
  enum starvation_reason reason;
  uint64_t count;
  uint64_t beside_free_worker; // those that for most of their wait had one, which got no CPU
  double total_wait;
  struct job worst;
  struct blame site;
  GArray *requests; // as a holder has them
  GArray *behind;   // of holder, largest share first
};

struct what_if {
  unsigned size;
  double *max_waits; // by kind; NAN for a kind with no slow job
  double max_wait;
};

// A kind's longest wait, without the time for which workers are known to have been off the CPU.
struct own_wait {
  double length;         // NAN if no job of the kind was timed
  double excused;        // taken out of the kind's longest wait, to leave `length`
  const struct job *job; // NULL if it was too quick to be an event, or its event is gone
};

struct pool {
  const struct process *process;
  unsigned size;    // 0 until a job is submitted, or if it is not known
  double max_depth; // these four are NAN if not measured
  double jobs;
  double wait_p99, wait_max;
  unsigned depth;             // as the trace ends
  double growing_for;         // how long the queue has only grown by then, or 0
  GPtrArray *kinds;           // of job_kind, the busiest first; a job's `kind` is an index into it
  struct own_wait *own_waits; // by kind
  GArray *slow_jobs;          // of job, by the time queued; `unfinished` are among them
  bool dropped_slow_jobs;     // there were too many, and only those around the worst wait are kept
  GArray *unfinished;         // of job
  GPtrArray *victims;         // of starvation, worst first
  bool is_starved;            // if not, `victims` are of shorter waits that are common
  GArray *what_if;            // of what_if, by size
  unsigned sufficient_size;   // the least that starves no job, or 0
  bool is_excusing;           // time for which workers were kept off the CPU makes no finding
  bool is_cpu_bound;
  bool is_stuck;
  bool has_stuck_queue; // jobs wait behind the stuck ones
};

// Keeps a slice's slow jobs to `limit`. True if it dropped some.
bool pool_limit_slow_jobs(struct pool_slice *merged, guint limit);

// It keeps the jobs of `merged`, and renumbers their kinds. `excuse` needs a trace with no loss.
void pool_init(struct pool *pool, struct slice *merged, bool dropped_slow_jobs, bool excuse);
void pool_clear(struct pool *pool);

// "fs.open of /tmp/pipe, from openLog (app.js:3)", for the unfinished job that has run longest. A
// result of say(), or NULL.
const char *pool_say_unfinished(const struct pool *pool);

// A sentence, if UV_THREADPOOL_SIZE was set too late to count; or NULL.
const char *pool_say_late_size(const struct pool *pool);

// Whether an unfinished job is one of those that make the pool stuck.
bool pool_is_stuck_on(const struct pool *pool, const struct job *job);

// The index of a kind that has this number in the trace; or the count of kinds, if none has.
guint pool_kind_index(const struct pool *pool, uint32_t number);

static inline const struct job_kind *pool_kind_of(const struct pool *pool, const struct job *job) {
  return pool->kinds->pdata[job->kind];
}

// libuv lets DNS look-ups take only this many workers.
static inline unsigned dns_worker_limit(unsigned pool_size) {
  return (pool_size + 1) / 2;
}

// The records of the pool jobs that one thread has in flight, and its totals for each kind.
#pragma once

#include <stdbool.h>

#include "measure/counters.h"

enum { JOB_KIND_MAX = 256, JOB_FREE = 0xff };

struct job_store;

// One thread at a time writes a job: the submitter, the worker, then the loop. The helper reads it
// at any time, and checks afterwards that `id` still names the same job.
struct job {
  _Alignas(64) _Atomic uint64_t id;
  _Atomic uint64_t queued, started, finished; // ticks
  _Atomic int64_t cpu;                        // ns; negative if the job was too short to measure
  void (*work)(void);
  void (*done)(void);
  _Atomic uint8_t state;
  _Atomic bool never_slept;
  _Atomic uint16_t kind;
  _Atomic uint16_t worker;
  _Atomic(const char *) path; // the file or host, valid until the job is delivered
  _Atomic int fd;
  _Atomic uint32_t loop;
  struct job_store *store;
  struct job *next_free;
};

struct job_chunk {
  struct job_chunk *next;
  _Atomic size_t used;
  struct job jobs[511];
};

struct kind_tally {
  _Atomic uint64_t submitted, cancelled, worked;
  uint64_t sites_renewed; // ticks
  uint64_t sites_taken;
  struct histogram waits, runs, deliveries;
  struct {
    uint64_t submitted, cancelled, worked;
  } reported; // the helper's
};

struct job_store {
  struct job *free;
  _Atomic(struct job *) returned; // by other threads, after a loop moved to one
  _Atomic(struct job_chunk *) chunks;
  _Atomic uint64_t taken, released, released_elsewhere;
  _Atomic(struct kind_tally *) kinds[JOB_KIND_MAX];
};

// These return NULL when memory runs out.
struct job *job_take(struct job_store *store);
struct kind_tally *job_tally(struct job_store *store, unsigned kind);

// `own` is the calling thread's store, or NULL.
void job_release(struct job *job, struct job_store *own);

static inline uint64_t job_store_in_flight(const struct job_store *store) {
  uint64_t released = store->released + store->released_elsewhere;
  return store->taken - released;
}

void job_store_free(struct job_store *store);

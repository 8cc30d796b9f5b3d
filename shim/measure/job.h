// The records of the pool jobs that one thread has in flight, and its totals for each kind.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/counters.h"
#include "thresholds.h"

// A record that is zero is free.
enum job_stage { JOB_FREE, JOB_IN_QUEUE, JOB_AT_WORK, JOB_DONE, JOB_DONE_AWAKE };

struct job_store;

// One thread at a time writes a job: the submitter, the worker, then the loop. The helper reads it
// at any time, and checks afterwards that `id` still names the same job. A queue may hold a million
// of them, so all that the helper has no use for is in libuv's request.
struct job {
  _Atomic uint64_t id;
  _Atomic uint64_t queued, started; // ticks
  _Atomic float run;                // ticks
  // In ns; negative if the job was too short to measure. Until it ends, its worker's CPU clock as
  // it started.
  _Atomic float cpu;
  // The file or host, valid until the job is delivered; or a descriptor, as its complement; or 0.
  // In a free record, the next one.
  _Atomic intptr_t subject;
  _Atomic uint32_t loop;
  _Atomic uint16_t worker;
  _Atomic uint8_t kind;
  _Atomic uint8_t stage;
};
_Static_assert(sizeof(struct job) == 48 && JOB_KIND_MAX <= 256, "docs/host.md gives the size");

enum { JOB_PAGE_SIZE = 4096, JOBS_PER_PAGE = 85, JOB_CHUNK_PAGES = 63 };

// Its pages go back to the system whenever all of its jobs are done. Its addresses stay, since the
// helper may be reading them.
struct job_chunk {
  struct job_chunk *next;
  struct job_chunk *next_open;
  struct job_store *store;
  struct job *free;
  size_t in_use;
  _Atomic size_t used; // the records that have been handed out, in order, since it was last empty
  struct job_page {
    _Alignas(JOB_PAGE_SIZE) struct job_chunk *chunk; // which a job finds by its own address
    struct job jobs[JOBS_PER_PAGE];
  } pages[JOB_CHUNK_PAGES];
};

static inline struct job *job_at(struct job_chunk *chunk, size_t index) {
  return &chunk->pages[index / JOBS_PER_PAGE].jobs[index % JOBS_PER_PAGE];
}

enum { CALLER_WORDS = 4 };

struct kind_tally {
  _Atomic uint64_t submitted, cancelled, worked;
  uint64_t sites_renewed; // ticks
  uint64_t sites_taken;
  _Atomic uint64_t callers_met[CALLER_WORDS]; // a bit for each; the helper clears these two
  _Atomic uint64_t callers_sampled;
  struct histogram waits, runs, deliveries;
  struct {
    uint64_t submitted, cancelled, worked;
  } reported; // the helper's
};

struct job_store {
  struct job_chunk *open;         // the chunks that have room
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

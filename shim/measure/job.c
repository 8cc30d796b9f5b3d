#include "measure/job.h"

#include "os/os.h"

static struct job *take_unused(struct job_store *store) {
  struct job_chunk *chunk = PEEK(store->chunks);
  if (!chunk || chunk->used == sizeof chunk->jobs / sizeof *chunk->jobs) {
    struct job_chunk *fresh = os_pages_alloc(sizeof *fresh);
    if (!fresh)
      return NULL;
    fresh->next = chunk;
    store->chunks = chunk = fresh;
  }
  struct job *job = &chunk->jobs[chunk->used];
  job->state = JOB_FREE;
  job->store = store;
  chunk->used++;
  return job;
}

struct job *job_take(struct job_store *store) {
  if (UNLIKELY(!store->free) && PEEK(store->returned))
    store->free = atomic_exchange(&store->returned, NULL);
  struct job *job = store->free;
  if (LIKELY(job))
    store->free = job->next_free;
  else if (!(job = take_unused(store)))
    return NULL;
  BUMP(store->taken, 1);
  return job;
}

void job_release(struct job *job, struct job_store *own) {
  struct job_store *store = job->store;
  POKE(job->state, JOB_FREE);
  if (LIKELY(store == own)) {
    job->next_free = store->free;
    store->free = job;
    BUMP(store->released, 1);
    return;
  }
  job->next_free = store->returned;
  while (!atomic_compare_exchange_weak(&store->returned, &job->next_free, job)) {
  }
  store->released_elsewhere++; // last, for the helper may free the store as soon as it sees this
}

struct kind_tally *job_tally(struct job_store *store, unsigned kind) {
  if (UNLIKELY(!PEEK(store->kinds[kind])))
    store->kinds[kind] = os_pages_alloc(sizeof(struct kind_tally));
  return PEEK(store->kinds[kind]);
}

void job_store_free(struct job_store *store) {
  for (struct job_chunk *chunk = store->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    os_pages_free(chunk, sizeof *chunk);
  }
  for (unsigned kind = 0; kind < JOB_KIND_MAX; kind++)
    os_pages_free(store->kinds[kind], sizeof(struct kind_tally));
}

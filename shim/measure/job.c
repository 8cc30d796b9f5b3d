#include "measure/job.h"

#include "os/os.h"

enum { CHUNK_CAPACITY = JOBS_PER_PAGE * JOB_CHUNK_PAGES };

static struct job_page *page_of(const struct job *job) {
  return (struct job_page *)((uintptr_t)job & -(uintptr_t)JOB_PAGE_SIZE);
}

static struct job *next_of(const struct job *job) {
  return (struct job *)PEEK(job->subject);
}

// The oldest chunk is kept, or small bursts would pay for their pages each time.
static void put_back(struct job_chunk *chunk, struct job *job) {
  POKE(job->subject, (intptr_t)chunk->free);
  chunk->free = job;
  if (UNLIKELY(chunk->in_use-- == CHUNK_CAPACITY)) {
    chunk->next_open = chunk->store->open;
    chunk->store->open = chunk;
  }
  if (UNLIKELY(chunk->next && !chunk->in_use && PEEK(chunk->used) > JOBS_PER_PAGE)) {
    chunk->used = 0;
    chunk->free = NULL;
    os_pages_discard(chunk->pages, sizeof chunk->pages);
  }
}

__attribute__((noinline)) static void take_back_returned(struct job_store *store) {
  for (struct job *job = atomic_exchange(&store->returned, NULL), *next; job; job = next) {
    next = next_of(job);
    put_back(page_of(job)->chunk, job);
  }
}

static struct job_chunk *add_chunk(struct job_store *store) {
  struct job_chunk *chunk = os_pages_alloc(sizeof *chunk);
  if (!chunk)
    return NULL;
  chunk->next = store->chunks;
  chunk->store = store;
  store->chunks = chunk;
  return store->open = chunk;
}

struct job *job_take(struct job_store *store) {
  if (UNLIKELY(PEEK(store->returned)))
    take_back_returned(store);
  struct job_chunk *chunk = LIKELY(store->open) ? store->open : add_chunk(store);
  if (!chunk)
    return NULL;
  struct job *job = chunk->free;
  if (LIKELY(job)) {
    chunk->free = next_of(job);
  } else {
    job = job_at(chunk, PEEK(chunk->used));
    if (job == page_of(job)->jobs) // other threads may read it as soon as the page has a job
      page_of(job)->chunk = chunk;
    BUMP(chunk->used, 1);
  }
  if (UNLIKELY(++chunk->in_use == CHUNK_CAPACITY))
    store->open = chunk->next_open;
  BUMP(store->taken, 1);
  return job;
}

void job_release(struct job *job, struct job_store *own) {
  struct job_chunk *chunk = page_of(job)->chunk;
  struct job_store *store = chunk->store;
  POKE(job->stage, JOB_FREE);
  if (LIKELY(store == own)) {
    put_back(chunk, job);
    BUMP(store->released, 1);
    return;
  }
  struct job *first = store->returned;
  do
    POKE(job->subject, (intptr_t)first);
  while (!atomic_compare_exchange_weak(&store->returned, &first, job));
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

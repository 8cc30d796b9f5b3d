#include "stacks/purpose.h"

#include "stacks/v8_promises.h"

// All the requests of a connection share an async id, but each makes new ones for its ticks.
static bool is_same_job(const struct purpose_search *search, const struct purpose *last) {
  return search->job.id && search->job.id == last->job.id &&
         (search->job.in_microtask_queue ||
          (search->job.last_async_id == last->job.last_async_id && search->origin == last->origin));
}

static bool add_waiters(const struct purpose_search *search) {
  const struct v8_heap *heap = search->heap;
  uintptr_t job = search->job.microtask;
  if (!search->job.in_microtask_queue)
    return true;
  if (!job)
    job = v8_isolate_find_microtask(search->isolate, heap, search->job);
  return job && v8_add_waiters(heap, search->isolate->microtask_queue, v8_promise_of_job(heap, job),
                               search->calls);
}

// False if objects moved meanwhile, which leaves `purpose` as it was.
static bool read_purpose(const struct purpose_search *search, struct purpose *purpose) {
  struct calls *calls = search->calls;
  struct request_name request;
  enum request_answer answer = REQUEST_IN_DOUBT;
  bool has_all_waiters = add_waiters(search);
  size_t awaiter_count = calls->awaiters.count; // a search for the request may meet others
  if (has_all_waiters && search->has_all_calls)
    answer =
        request_find(&(struct request_search){search->heap, calls, search->isolate->microtask_queue,
                                              search->may_serve_many},
                     &request);
  if (!v8_young_unmoved(search->heap))
    return false;
  purpose->answer = answer;
  if (request_is_found(answer))
    purpose->request = request;
  purpose->awaiters = calls->awaiters;
  purpose->awaiters.count = awaiter_count;
  purpose->stamp = v8_stamp(search->heap);
  return true;
}

void purpose_find(const struct purpose_search *search, struct purpose *purpose) {
  if (!v8_young_unmoved(search->heap) || !read_purpose(search, purpose)) {
    bool is_same = is_same_job(search, purpose);
    if (!is_same || purpose->answer == REQUEST_OF_INNER_CALL)
      purpose->answer = REQUEST_IN_DOUBT;
    if (!is_same || purpose->stamp != v8_stamp(search->heap))
      purpose->awaiters.count = 0;
  }
  purpose->job = search->job;
  purpose->origin = search->origin;
}

#include "stacks/purpose.h"

#include "os/os.h"
#include "stacks/v8_promises.h"

enum { SCAVENGE_WAITS = 3, SCAVENGE_WAIT_NS = 100000 };

// Each read is tried as if nothing had moved, which is cheaper, and then through such a view. The
// scavenges that get in the way most often are short, so one that is under way is waited for.
static struct v8_heap following_moves(struct v8_heap heap) {
  for (int i = 0; i < SCAVENGE_WAITS && gc_log_epoch(heap.gc).any % 2; i++)
    if (v8_old_unmoved(&heap))
      os_sleep(SCAVENGE_WAIT_NS);
  heap.follows_moves = v8_was_scavenged_once(&heap);
  memory_forget(heap.memory);
  return heap;
}

static bool try_waiters(const struct v8_heap *heap, const struct v8_isolate *isolate,
                        struct v8_job job, struct waiters *out) {
  if (!v8_young_readable(heap))
    return false;
  calls_clear(&out->calls);
  uintptr_t microtask =
      job.microtask ? job.microtask : v8_isolate_find_microtask(isolate, heap, job);
  bool are_all = v8_add_waiters(heap, isolate->microtask_queue, v8_promise_of_job(heap, microtask),
                                &out->calls);
  if (!v8_young_readable(heap))
    return false;
  out->known = !microtask ? WAITERS_UNKNOWN : are_all ? WAITERS_ALL : WAITERS_SOME;
  return true;
}

void purpose_read_waiters(const struct v8_heap *heap, const struct v8_isolate *isolate,
                          struct v8_job job, struct waiters *out) {
  calls_clear(&out->calls);
  out->known = job.in_microtask_queue ? WAITERS_UNKNOWN : WAITERS_ALL;
  if (!job.in_microtask_queue || try_waiters(heap, isolate, job, out))
    return;
  struct v8_heap moved = following_moves(*heap);
  try_waiters(&moved, isolate, job, out);
}

// False if the collector got in the way, which leaves `purpose` as it was.
static bool try_request(const struct v8_heap *heap, const struct purpose_search *search,
                        struct purpose *purpose) {
  if (!v8_young_readable(heap))
    return false;
  calls_keep_only_frames(search->calls);
  for (size_t i = 0; i < search->waiters->calls.count; i++)
    calls_add(search->calls, search->waiters->calls.each[i]);
  struct request_name request;
  enum request_answer answer =
      request_find(&(struct request_search){heap, search->calls, search->isolate->microtask_queue,
                                            search->may_serve_many},
                   &request);
  if (!v8_young_readable(heap))
    return false;
  purpose->answer = answer;
  if (request_is_found(answer))
    purpose->request = request;
  return true;
}

static bool read_request(const struct purpose_search *search, struct purpose *purpose) {
  if (!search->has_all_calls || search->waiters->known != WAITERS_ALL)
    return false;
  if (try_request(search->heap, search, purpose))
    return true;
  struct v8_heap moved = following_moves(*search->heap);
  return try_request(&moved, search, purpose);
}

// All the requests of a connection share an async id, but each makes new ones for its ticks.
static bool is_same_job(const struct purpose_search *search, const struct purpose *last) {
  return search->job.id && search->job.id == last->job.id &&
         (search->job.in_microtask_queue ||
          (search->job.last_async_id == last->job.last_async_id && search->origin == last->origin));
}

void purpose_find(const struct purpose_search *search, struct purpose *purpose) {
  bool is_same = is_same_job(search, purpose);
  if (!read_request(search, purpose) && (!is_same || purpose->answer == REQUEST_OF_INNER_CALL))
    purpose->answer = REQUEST_IN_DOUBT;
  if (search->waiters->known != WAITERS_UNKNOWN)
    purpose->awaiters = search->waiters->calls.awaiters;
  else if (!is_same || purpose->stamp != v8_stamp(search->heap))
    purpose->awaiters.count = 0;
  purpose->stamp = v8_stamp(search->heap);
  purpose->job = search->job;
  purpose->origin = search->origin;
}

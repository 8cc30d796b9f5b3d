// What a sample's code is working for: the async functions that await it, and its request.
#pragma once

#include "stacks/request.h"
#include "stacks/v8_isolate.h"

// A thread's last, which stands in when the collector moves what a sample of the same job needs.
struct purpose {
  struct v8_job job;
  uint32_t origin;
  uint64_t stamp; // see v8_stamp(); the awaiters are void under any other
  enum request_answer answer;
  struct request_name request;
  struct awaiters awaiters;
};

// What waits for the running promise job.
struct waiters {
  enum { WAITERS_UNKNOWN, WAITERS_SOME, WAITERS_ALL } known;
  struct calls calls;
};

struct purpose_search {
  const struct v8_heap *heap;
  const struct v8_isolate *isolate;
  struct v8_job job;
  uint32_t origin;
  const struct waiters *waiters;
  struct calls *calls; // those on the stack
  bool has_all_calls;
  bool may_serve_many;
};

// This comes before all else, since a promise lets go of its waiters as soon as the job ends.
void purpose_read_waiters(const struct v8_heap *heap, const struct v8_isolate *isolate,
                          struct v8_job job, struct waiters *out);

// Brings `purpose` up to date.
void purpose_find(const struct purpose_search *search, struct purpose *purpose);

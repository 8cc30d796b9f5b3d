// Finds the HTTP request that a sample's calls serve. docs/requests.md explains the rules.
#pragma once

#include "stacks/calls.h"
#include "stacks/http_objects.h"

struct request_search {
  const struct v8_heap *heap;
  struct calls *calls; // it may add to them
  uintptr_t microtask_queue;
  bool may_serve_many; // a timer, an immediate or a message, which may go through many requests
};

enum request_answer {
  REQUEST_IN_DOUBT,
  REQUEST_NONE,
  REQUEST_OF_JOB,        // the whole callback or promise job serves it
  REQUEST_OF_INNER_CALL, // the next call in this job may serve another
};

static inline bool request_is_found(enum request_answer answer) {
  return answer >= REQUEST_OF_JOB;
}

// The answer holds only if no object has moved by the time that it is given.
enum request_answer request_find(const struct request_search *search, struct request_name *out);

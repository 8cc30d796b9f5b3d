// Follows promises to whatever waits for them, as CaptureAsyncStackTrace does in V8's isolate.cc.
// While a promise is pending those who wait for it stand still, so a late read can find fewer of
// them, but no others.
#pragma once

#include "stacks/calls.h"
#include "stacks/v8_heap.h"

bool v8_is_microtask(const struct v8_heap *heap, uintptr_t value);

// The promise that the running promise job will settle, or 0.
uintptr_t v8_promise_of_job(const struct v8_heap *heap, uintptr_t job);

// The promise that one of V8's own functions, such as a `resolve`, leads to. Otherwise 0.
uintptr_t v8_promise_of_function(const struct v8_heap *heap, uintptr_t function);

// Adds what waits for the promise, as far as that is one thing. False if there was too much of it.
bool v8_add_waiters(const struct v8_heap *heap, uintptr_t microtask_queue, uintptr_t promise,
                    struct calls *calls);

// The JavaScript calls that a sample is in, with what each was given: those on the stack from the
// innermost out, and then those that wait for its result.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { MAX_CALLS = 128, INNER_CALLS = 32, MAX_ARGUMENTS = 6, MAX_AWAITERS = 64 };

struct call {
  uintptr_t function;
  uintptr_t receiver;
  uintptr_t arguments; // the address of the first
  uint8_t argument_count;
  enum __attribute__((packed)) {
    CALL_FRAME,
    CALL_AWAITER,  // a suspended async function
    CALL_REACTION, // a function that was passed to then(), catch() or finally()
  } kind;
  bool is_nodes; // it is Node's own code, with all that is inlined in it
};

// The innermost, by what no scavenge moves.
struct awaiters {
  size_t count;
  struct awaiter {
    uintptr_t shared;
    int32_t place; // in its bytecode, as the interpreter counts
  } each[MAX_AWAITERS];
};

struct calls {
  struct awaiters awaiters;
  size_t count;
  struct call each[MAX_CALLS];
};

static inline void calls_clear(struct calls *calls) {
  calls->count = calls->awaiters.count = 0;
}

static inline void calls_keep_only_frames(struct calls *calls) {
  while (calls->count && calls->each[calls->count - 1].kind != CALL_FRAME)
    calls->count--;
}

// Both ends matter most, so a full list loses calls from its middle.
static inline void calls_add(struct calls *calls, struct call call) {
  if (calls->count == MAX_CALLS) {
    calls->count -= INNER_CALLS;
    memmove(calls->each + INNER_CALLS, calls->each + 2 * INNER_CALLS,
            (calls->count - INNER_CALLS) * sizeof call);
  }
  calls->each[calls->count++] = call;
}

// Tells from a thread's stack where in libuv it is. For the helper only.
#pragma once

#include "events.h"
#include "os/image.h"
#include "stacks/sample.h"

struct loop_position {
  unsigned runs; // uv_run calls in progress
  bool has_javascript;
  bool runs_pool_job;
  enum phase phase; // of the outermost loop; PHASE_COUNT if the stack does not tell
};

// Once, before the other.
void phase_from_stack_load(const struct image *libuv);

struct loop_position phase_from_stack(const struct sample *sample);

// Builds a profile in pprof's format.
#pragma once

#include <stdio.h>

#include "analyze/stall.h"

struct pprof;

// A loop's labels, which outlast it.
struct pprof_source {
  const char *program;
  uint32_t pid, tid;
  unsigned role;
};

// `type` names the time that it holds. One for a fleet's store has no labels for pids and threads,
// which would make new series at every restart.
struct pprof *pprof_new(const char *type, bool is_for_fleet);
struct pprof_source pprof_source_of(const struct pprof *profile, const struct loop *loop);
// Takes an array of stack_time, of which it keeps no pointer.
void pprof_add(struct pprof *profile, struct pprof_source source, const GArray *stacks);
// Writes it gzipped, and frees it. `start` is by the clock, or 0. False after a message.
bool pprof_finish(struct pprof *profile, int64_t start, double duration, FILE *file);

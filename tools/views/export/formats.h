// The formats of `uvscope export`. docs/export.md has more.
#pragma once

#include <stdio.h>

#include "views/stall_stacks.h"

// Trace Event JSON is written as the slices pass. Ending it frees the sink, and with no summary
// writes nothing more.
struct slice_sink perfetto_begin(FILE *file);
void perfetto_end(struct slice_sink sink, const struct summary *summary);

struct profile_choice {
  bool is_of_busy_time; // and not of the stalls alone
  bool shows_routes;    // as frames; pprof always has them as labels
};

static inline GArray *chosen_stacks(const struct loop_slice *part, struct profile_choice choice) {
  return choice.is_of_busy_time ? busy_stacks_of(part) : stall_stacks_of(part);
}

// These return false after a message.
bool export_folded(const struct summary *summary, struct profile_choice choice, FILE *file);
bool export_pprof(const struct summary *summary, struct profile_choice choice, FILE *file);

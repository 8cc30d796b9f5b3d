// Folds events into history: stretches of time, each with its totals, its stalls and profile added
// up by stack, and its longest stalls whole. docs/history.md says what that keeps.
#pragma once

#include "history_stacks.h"

// Minutes are those of the clock.
static inline uint64_t minute_of(uint64_t instant, int64_t wall_offset) {
  return (instant + (uint64_t)wall_offset) / (60000 * NS_PER_MS);
}

struct history_output {
  struct fold_output records;
  struct history_numbers *numbers; // of the file that they go to
  uint32_t *last_number;
  struct stretch_event stretch; // all but its times
};

// With `is_minute`, the second file of the input is events, the first the totals of all before it,
// and each minute becomes a stretch. Otherwise both are history, and become one. Returns the last
// instant covered, or 0 on failure.
uint64_t ctf_fold_history(const struct fold_input *input, struct history_output *output);

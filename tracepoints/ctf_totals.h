// Cuts events files down to their totals, so that a trace can keep within its size cap.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Reads the files in order, and passes `put` the records of one that tells the same totals: who
// the process, loops and kinds are, one summary for each, and each loop's longest span in each
// phase. Workers that have ended become one loop. Returns the last instant covered, or 0 on
// failure.
uint64_t ctf_fold_totals(const int *files, size_t count,
                         void (*put)(void *context, const uint8_t *record), void *context);

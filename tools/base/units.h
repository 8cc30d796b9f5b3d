// Durations are nanoseconds in a double, and NAN if not measured. Instants are nanoseconds on their
// process's monotonic clock.
#pragma once

#include <math.h>
#include <stdint.h>

#define MS 1e6
#define SECOND 1e9
#define LONGEST_DURATION 1e17 // more is a damaged number

static inline double time_between(uint64_t earlier, uint64_t later) {
  return later > earlier ? (double)(later - earlier) : 0;
}

// The page's one time axis, cut into equal bins. Times are nanoseconds since the trace began.
#pragma once

#include <glib.h>
#include <math.h>

struct bins {
  double from;
  double width;
  unsigned count;
};

static inline double bin_start(const struct bins *bins, unsigned bin) {
  return bins->from + bin * bins->width;
}

// The nearest bin, for a time off the axis.
static inline unsigned bin_at(const struct bins *bins, double time) {
  return (unsigned)CLAMP(floor((time - bins->from) / bins->width), 0, bins->count - 1);
}

static inline double bin_overlap(const struct bins *bins, unsigned bin, double start, double end) {
  return fmax(0, fmin(end, bin_start(bins, bin + 1)) - fmax(start, bin_start(bins, bin)));
}

#define FOR_EACH_BIN(bin, bins, start, end)                                                        \
  for (unsigned bin = bin_at(bins, start), last_##bin = bin_at(bins, end); bin <= last_##bin; bin++)

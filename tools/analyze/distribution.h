// Counts of values by bucket. Distributions add up exactly, across periods, loops and hosts.
#pragma once

#include "buckets.h"

// Holds only the buckets in use, in order, as a fleet has many distributions. Zero is empty.
struct distribution {
  uint16_t *indices;
  double *counts;
  double *sums;
  unsigned length;
  double count; // NAN if unknown
  double max;
};

// Never below zero. NAN stays NAN.
static inline void add_signed(double *total, double amount, int sign) {
  *total = *total + sign * amount < 0 ? 0 : *total + sign * amount;
}

void distribution_add(struct distribution *distribution, double value);

// Adds a summary's histogram, with each count multiplied by `weight`. `sum` is the true total of
// its values, or 0 if that is not known.
void distribution_add_encoded(struct distribution *distribution, struct bytes encoded,
                              double weight, double sum);

// A `sign` of -1 takes out values that were added.
void distribution_merge(struct distribution *into, const struct distribution *from, int sign);
void distribution_clear(struct distribution *distribution);

// The least value that `share` of the values do not exceed. NAN if there are none.
double distribution_percentile(const struct distribution *distribution, double share);

// With the values as busy spans in a wall time of `total`: the x at which
// P(lag > x) = Σ max(0, span − x) / total falls to 1 − `share`.
double distribution_lag(const struct distribution *spans, double total, double share);

// Σ max(0, value − x).
double distribution_excess(const struct distribution *distribution, double x);

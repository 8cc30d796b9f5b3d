// Splits a span's time among its causes, and finds the code behind it.
#pragma once

#include "analyze/trackers.h"

// What the shim measured of the span itself.
struct span_facts {
  uint64_t cpu_clock; // at its end; 0 if unknown
  double gc;
  double stopped;
};

// Fills in the stall's causes, profile, blame, call and subject.
void causes_explain(struct stall *stall, struct span_facts facts);

// The largest of the causes that are the code's own, which time off the CPU is not.
enum cause causes_leading(const double causes[CAUSE_COUNT]);

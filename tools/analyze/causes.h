// Splits a span's time among its causes, and finds the code behind it.
#pragma once

#include "analyze/trackers.h"

// What the shim measured of the span itself.
struct span_facts {
  uint64_t cpu_clock; // at its end; 0 if unknown
  double gc;
  double stopped;
};

// Fills in the stall's causes, profile, requests, blame, call and subject.
void causes_explain(struct stall *stall, struct span_facts facts);

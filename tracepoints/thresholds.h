// The thresholds and table sizes that the shim and the analyzer must agree on.
#pragma once

#include <stdint.h>

#define NS_PER_MS UINT64_C(1000000)

// The time between two heartbeats.
#define REPORT_PERIOD_NS (200 * NS_PER_MS)
// A span is an event from this length, or from --stall if that is less.
#define LONG_SPAN_NS (10 * NS_PER_MS)
#define DEFAULT_STALL_NS (50 * NS_PER_MS)
// A job is an event if it waits or runs this long.
#define SLOW_JOB_NS (5 * NS_PER_MS)
#define STARVED_WAIT_NS (50 * NS_PER_MS)
// A span is sampled at this interval, or at its age over SAMPLES_PER_DOUBLING once that is longer.
#define SAMPLE_INTERVAL_NS (10 * NS_PER_MS)
// In a loop that keeps making spans too short to be stalls, only a few are picked to be sampled
// before this age. They stand for the others.
#define THINNED_AGE_NS (25 * NS_PER_MS)
// The profile has samples of its own for the first part of every span, and the span's for the rest.
#define PROFILED_AGE_NS (30 * NS_PER_MS)
// A span that was picked stands this long for short ones that have no samples.
#define PICKED_LIFE_NS (2000 * NS_PER_MS)

enum {
  SAMPLES_PER_DOUBLING = 32,
  JOB_KIND_MAX = 256,
  POOL_SIZE_MAX = 1024, // libuv's own limit
  // Frames and stacks, which get new numbers when the shim's table starts over.
  STACK_TABLE_SIZE = 16384,
};

// Writes the trace of an imaginary program, one period at a time, and knows what it really did.
#pragma once

#include "ctf_writer.h"

enum { RANDOM_LOOPS_MAX = 3, RANDOM_WORKERS = 4 };

struct truth {
  double turns, time, stalls, stall_time, longest_stall, jobs, longest_wait;
};

struct random_trace {
  struct truth truth;
  uint64_t start, now;
  // The rest is for random_trace.c.
  uint64_t seed;
  uint32_t loop_count, last_loop;
  struct random_loop {
    uint32_t id;
    uint64_t stall_start, stall_end; // of the one under way; 0 if there is none
    uint64_t quiet_since;            // or 0
  } loops[RANDOM_LOOPS_MAX];
  struct ctf_writer writer;
};

// A new process in the folder, whose files keep within `cap`.
struct random_trace *random_trace_begin(const char *folder, uint64_t seed, uint64_t cap);
void random_trace_add_periods(struct random_trace *trace, unsigned count);
// The process exits. `trace` is still to be freed.
void random_trace_end(struct random_trace *trace);

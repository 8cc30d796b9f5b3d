// Says why a stall's thread was kept off the CPU, and what had the CPU instead.
#pragma once

#include "analyze/trackers.h"

// What is known of a stall's time off the CPU, which is in its causes already.
struct off_cpu_facts {
  struct cpu_use use; // in the periods around it
  double stopped;
  double queued;
  double cpu;           // the thread's own
  double process_cores; // how many the whole process kept busy meanwhile, or NAN
};

void off_cpu_explain(struct stall *stall, const struct off_cpu_facts *facts);

// The watchdog's notes on one thread.
#pragma once

#include "helper/profiler.h"
#include "measure/loop.h"

// What a thread had done by the end of the last period.
struct activity {
  uint64_t time;
  uint64_t turns;
  uint64_t waited; // ticks
  uint64_t progress;
  uint64_t traffic;
  struct os_usage usage;
  bool has_traffic;
};

// What a thread did between two such readings.
struct effort {
  uint64_t turns;
  uint64_t cpu;
  uint64_t awake; // running, or ready to
};

enum { UNWRITTEN_USAGES = 3 };

struct watch {
  uint64_t busy_serial; // names the span or start-up in progress; 0 if there is none
  bool has_files;       // in /proc, opened while the process has the right to
  uint64_t sample_due;
  bool awaits_sample;     // of a long span
  unsigned span_requests; // for samples of the span in progress
  uint64_t paid_until;    // when the samples of spans that were no stalls will have been earned
  bool is_thinning;       // so this span is sampled late, unless it is picked
  bool span_is_picked;
  struct profiler profiler;
  bool span_is_sampled;
  uint64_t callbacks; // as of that sample
  uint64_t turns;
  uint64_t long_spans;
  struct usage_event unwritten[UNWRITTEN_USAGES];
  size_t unwritten_count;
  struct activity activity;
  struct effort last_effort; // in the last period; nothing if a spin's end has been found in it
  bool spun;                 // in that period
};

// Records a period in which the thread's loop turned to no purpose.
void watch_judge_period(struct thread *thread, struct watch *watch);

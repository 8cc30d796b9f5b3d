// Turns what the host's threads have counted into events, once a period. For the helper only.
#pragma once

#include "measure/loop.h"

struct period {
  uint64_t begin;
  uint64_t end;
  uint64_t end_ticks;
  bool is_last;
  bool is_partial; // it goes on
  bool is_repeat;  // so a loop that only waits says that too
};

void report_start(void);
void report_period(enum process_ending ending);
// The period so far.
struct period report_partial_period(void);

// With `again`, each of these repeats what it said before, to LTTng alone: a session may have
// started after the process did.
void report_loop_identities(struct thread *thread, bool again);
void report_job_kinds(bool again);

void report_loops(struct thread *thread, const struct period *period);
// Describes a long span that is in progress, if there is one.
bool report_open_span(const struct loop *loop, const struct period *period,
                      struct span_event *span);
void report_heap(struct thread *thread);
void report_jobs(struct thread *thread, const struct period *period);
void report_pool(const struct period *period);
void report_pool_start(void);
// Has the next period list the open jobs even if they are the same.
void report_pool_again(void);

void report_cpu_start(void);
// The cores that the process may use: its affinity, cut by any cgroup quota.
uint32_t report_cpu_millicores(void);
// How long its cgroup has been throttled since the last summary.
uint64_t report_cpu_throttled(void);
// A period in which a loop was held up gets a summary of its own.
void report_cpu(const struct period *period, bool is_troubled);

// The slices of a window merged, with the figures and findings that follow. Every report is a view
// of this.
#pragma once

#include "analyze/analyzer.h"
#include "summary/pool.h"

enum severity { SEVERITY_HEALTHY, SEVERITY_WATCH, SEVERITY_BAD, SEVERITY_CRITICAL };

// Each is of the judged loop, or the pool, in which it is highest.
enum worst {
  WORST_LAG_P50,
  WORST_LAG_P90,
  WORST_LAG_P99,
  WORST_LAG,
  WORST_SATURATION,
  WORST_UTILIZATION,
  WORST_WAIT_P99,
  WORST_WAIT,
  WORST_OWN_WAIT,
  WORST_DEPTH,
  WORST_COUNT,
};

struct process_summary {
  const struct process *process;
  GPtrArray *loops; // of loop_slice, one for each of its loops, by role
  struct pool pool;
  struct slice *merged;
};

struct finding {
  const char *kind;
  enum severity severity;
  double weight; // ranks findings of one severity
  char *summary;
  GPtrArray *details; // of lines
  char *advice;
  const struct process *process;
  const struct loop *loop; // NULL for a finding about the pool
  uint64_t instant;
  double length;    // of what happened then
  bool is_repeated; // and that was the longest of several
  const struct frame *culprit;
  const char *pattern; // findings of one kind and pattern in several processes become one; or NULL
};

struct summary {
  struct analyzer_options options;
  GPtrArray *processes;     // of process_summary, by start
  GPtrArray *groups;        // of stall_group, across processes, by total time
  GPtrArray *findings;      // worst first
  const GPtrArray *damage;  // of descriptions
  double from, duration;    // of the window, since the trace began
  struct clock_range clock; // what was recorded of it; 0 if that is not known
  uint64_t lost_events;
  uint64_t lost_detail;          // those among them on which no total rests
  struct activity all_loops;     // the judged ones as one
  double stall_count;            // of those that count; NAN if no loop's time is known
  double worst[WORST_COUNT];     // NAN if not measured
  const struct loop *worst_loop; // by lag p99; or NULL
  enum severity severity;
  // The rest is for summary.c.
  struct analyzer *analyzer;
  struct slice_sink observer;
  GHashTable *by_process;
  GHashTable *groups_by_culprit;
  size_t slow_jobs;
};

// Reads the traces to their ends. `observer`, which may be NULL, sees each slice on the way. NULL,
// with `error` set, if a trace cannot be read.
struct summary *summary_load(char *const *paths, size_t count,
                             const struct analyzer_options *options,
                             const struct slice_sink *observer, GError **error);
// For a follower: only the findings of one slice, and none about stalls.
struct summary *summary_of_slice(const struct slice *slice);
void summary_free(struct summary *summary);

const struct process_summary *summary_of_process(const struct summary *summary,
                                                 const struct process *process);
const struct loop_slice *summary_of_loop(const struct summary *summary, const struct loop *loop);

static inline const struct process *summary_first_process(const struct summary *summary) {
  return ((const struct process_summary *)summary->processes->pdata[0])->process;
}

static inline bool summary_lost_totals(const struct summary *summary) {
  return summary->lost_events > summary->lost_detail;
}

// Whether a window was asked for, and processes that the folder's cap removed may have run in it.
bool summary_window_lacks_removed(const struct summary *summary);

// A severity's name; or, where "healthy" would claim too much, "incomplete".
const char *summary_verdict(const struct summary *summary);

enum severity severity_of_percentile(double time);
enum severity severity_of_single(double time);

#define FOR_EACH_LOOP(part, summary)                                                               \
  FOR_EACH (const struct process_summary, part##_owner, (summary)->processes)                      \
    FOR_EACH (const struct loop_slice, part, part##_owner->loops)

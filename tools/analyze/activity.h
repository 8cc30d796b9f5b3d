// The totals of a loop over some time, and the figures that docs/numbers.md derives from them.
#pragma once

#include "analyze/distribution.h"
#include "analyze/process.h"

#define SATURATED_LAG (10 * MS) // saturation is the share of time with more lag than this

// Zero is empty. NAN is unknown, and so is any sum that includes it.
struct activity {
  double turns, timeout_finite, timeout_infinite, woken_by_event, woken_by_signal;
  double waited; // in poll calls that may sleep
  double probed; // in poll calls with a zero timeout
  double phases[PHASE_COUNT];
  double startup; // only where start-up counts
  struct distribution spans;
  struct distribution timeouts; // in ms
  struct distribution timer_lateness;
};

// The two halves of a summary: its counts, and a share of its times. The second returns the busy
// time that it added.
void activity_add_counts(struct activity *activity, const struct loop_summary_event *summary);
double activity_add_times(struct activity *activity, const struct loop_summary_event *summary,
                          double share);
// `length` of a long span, divided among its phases.
void activity_add_span(struct activity *activity, const uint64_t phases[PHASE_COUNT],
                       double length);
// A `sign` of -1 takes out what was added.
void activity_merge(struct activity *into, const struct activity *from, int sign);
void activity_clear(struct activity *activity);

// T: the time since start-up ended for which the loop was alive.
double activity_time(const struct activity *activity);
double activity_utilization(const struct activity *activity);
double activity_saturation(const struct activity *activity);
// A `share` of 1 gives the maximum.
double activity_lag(const struct activity *activity, double share);

// These are NAN where a gap of the loop's process took them away.
double activity_phase(const struct activity *activity, const struct loop *loop, enum phase phase);
double activity_turns(const struct activity *activity, const struct loop *loop);
double activity_zero_timeouts(const struct activity *activity, const struct loop *loop);
double activity_woken_by_timeout(const struct activity *activity, const struct loop *loop);

// The numbers and names that docs/numbers.md defines, worked out from the model.
#pragma once

#include "analyze/model.h"

extern const char *const phase_names[STALL_PHASE_COUNT];
extern const char *const role_names[ROLE_COUNT];
extern const char *const cause_names[CAUSE_COUNT];
extern const char *const severity_names[];
extern const char *const reason_names[REASON_COUNT];

// T: the time since start-up ended for which the loop was alive.
double activity_time(const struct activity *activity);
double activity_utilization(const struct activity *activity);
double activity_saturation(const struct activity *activity);
// A `share` of 1 gives the maximum.
double activity_lag(const struct activity *activity, double share);
void activity_merge(struct activity *into, const struct activity *from);
void activity_clear(struct activity *activity);

// Whether a loop serves the program, as against Node's own or one inside a blocking call.
bool loop_is_judged(const struct loop *loop);
// NAN where the phase was not measured.
double loop_phase_time(const struct loop *loop, enum phase phase);
double loop_zero_timeouts(const struct loop *loop);
double loop_woken_by_timeout(const struct loop *loop);
bool stall_phase_is_known(const struct stall *stall);

// The percentile of all of the pool's waits.
double pool_wait(const struct pool *pool, double share);
double pool_job_count(const struct pool *pool);

bool process_lacks(const struct process *process, const char *what);
double process_offset(const struct process *process, uint64_t instant);

enum severity severity_of_percentile(double time);
enum severity severity_of_single(double time);

// The loop with the worst lag p99, and the pool with the worst wait p99. NULL if there is none.
const struct loop *model_worst_loop(const struct model *model);
const struct pool *model_worst_pool(const struct model *model);
// All judged loops as one. Clear it afterwards.
struct activity model_activity(const struct model *model);

// A severity's name; or, where "healthy" would claim too much, "incomplete".
const char *model_verdict(const struct model *model);

// True if what is missing would only explain a problem, so that its lack hides none. A spin that
// goes unnamed still shows as utilization, and then as overload.
bool gap_only_explains(const char *what);

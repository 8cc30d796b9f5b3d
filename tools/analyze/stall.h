// A long span with its cause and the code behind it, and such spans grouped by culprit.
#pragma once

#include "analyze/cpu_use.h"
#include "analyze/frame.h"
#include "analyze/process.h"
#include "analyze/requests.h"

enum { STALL_PHASE_STARTUP = PHASE_COUNT, STALL_PHASE_SHUTDOWN, STALL_PHASE_COUNT };

enum off_cpu {
  OFF_CPU_UNKNOWN, // or it was hardly off the CPU at all
  OFF_CPU_QUOTA,
  OFF_CPU_OWN_THREADS,
  OFF_CPU_OTHER_PROCESSES,
  OFF_CPU_STOPPED,
  OFF_CPU_COUNT,
};

struct stack_time {
  const struct stack *stack;
  double time;
  const struct request *request; // or its trigger, or NULL
};

// Who is to blame for some samples. `culprit` points into `stack`; both are NULL if nobody is.
struct blame {
  const struct frame *culprit;
  const struct stack *stack;
  const char *package; // if most of the time was inside a dependency
};

struct stall {
  struct loop *loop;
  uint64_t start;
  double duration;
  double in_window; // the part of `duration` that every figure and finding goes by
  double excused;   // taken out of `duration`, for analyzer_options.excuse_descheduled
  double job_share; // for the gate, in a test run: the most that one of several jobs took; or 0
  unsigned phase;   // an enum phase, or one of STALL_PHASE_
  bool finished;
  bool counts;    // toward lag and findings
  bool is_folded; // it stands for stalls of which the size cap left only the totals
  bool is_mixed;  // it stands for stalls that share only its culprit
  enum cause cause;
  double causes[CAUSE_COUNT];
  enum off_cpu off_cpu;
  enum cpu_user cpu_user;      // for a quota or its own threads: what had the CPU
  double quota;                // in cores
  const struct frame *busy_in; // for a descheduled one, the code in which its own time went
  struct blame blame;
  const char *call; // for a sync-wait: the system call, and its file or child
  const char *subject;
  GArray *profile;  // of stack_time
  GArray *requests; // of request_time, as shares; empty where nothing is known
};

// The stalls of one culprit. Those that have none are grouped by cause, and by why they were off
// the CPU.
struct stall_group {
  const char *function, *file; // NULL with no culprit
  unsigned function_start;
  enum cause cause;        // the leading one; never CAUSE_DESCHEDULED where there is a culprit
  enum off_cpu off_cpu;    // only with CAUSE_DESCHEDULED
  bool is_below_threshold; // spans that are too short to be stalls, but add to lag
  bool has_unfinished;
  bool has_folded; // such a group has no culprit, so one that has is the better explanation
  double count;
  double total;
  double own_lag; // the own time of each beyond 10 ms, in which an event would have waited longer
  double causes[CAUSE_COUNT];
  struct stall *longest;
  struct stall *longest_by_cause[CAUSE_UNKNOWN + 1];
  struct stall *longest_off_cpu; // of those with a reason
  GArray *callers, *places;      // of share
  GArray *requests;              // of request_time, with counts of stalls
  GHashTable *loops;             // to their time in this group, a double
};

// One that is finished and counts, with no cause yet.
struct stall *stall_new(struct loop *loop, uint64_t start, double duration, unsigned phase);
// These three take NULL.
struct stall *stall_ref(struct stall *stall);
void stall_unref(struct stall *stall);
void stall_keep_longer(struct stall **kept, struct stall *stall);

static inline double stall_own_time(const struct stall *stall) {
  return stall->duration - stall->causes[CAUSE_DESCHEDULED];
}

// NULL if it is made of several, or mostly of none.
static inline const struct request *stall_request(const struct stall *stall) {
  return requests_main(stall->requests, OF_REQUESTS);
}

// What set off a stall that is in no request; or NULL.
static inline const char *stall_trigger(const struct stall *stall) {
  const struct request *trigger = requests_main(stall->requests, OF_TRIGGERS);
  return trigger ? trigger->name : NULL;
}

static inline bool span_is_stall(const struct stall *span) {
  return span->duration >= span->loop->process->stall_threshold;
}

// The largest of the causes that are the code's own, which time off the CPU is not.
enum cause causes_leading(const double causes[CAUSE_COUNT]);

// A set of stall_group.
GHashTable *groups_new(void);
// `count` and `total` are 1 and the stall's own time, unless it stands for more like it.
void groups_add_stall(GHashTable *groups, struct stall *stall, double count, double total);
void groups_merge(GHashTable *into, GHashTable *from);
// Of the stalls with the group's leading cause, the longest on its costliest line. Failing that,
// the longest with that cause, or of all.
const struct stall *stall_group_example(const struct stall_group *group);

// What one pass over the traces builds, and every output is a view of.
//
// Durations are nanoseconds. Instants are nanoseconds on their process's monotonic clock;
// process_offset() turns one into time since its trace began. NAN means not measured. All text
// is interned, valid UTF-8, and came from the traced program: escape it on the way out.
#pragma once

#include <glib.h>

#include "analyze/distribution.h"

#define MS 1e6
#define SECOND 1e9

enum { STALL_PHASE_STARTUP = PHASE_COUNT, STALL_PHASE_COUNT };

enum severity { SEVERITY_HEALTHY, SEVERITY_WATCH, SEVERITY_BAD, SEVERITY_CRITICAL };

enum cause {
  CAUSE_CPU,
  CAUSE_SYNC_WAIT,
  CAUSE_MICROTASKS,
  CAUSE_CALLBACKS,
  CAUSE_GC,
  CAUSE_DESCHEDULED,
  CAUSE_COUNT,
  CAUSE_UNKNOWN = CAUSE_COUNT,
};

enum owner { OWNER_RUNTIME, OWNER_DEPENDENCY, OWNER_USER };

struct frame {
  const char *function;
  const char *file;        // or the binary, for native code without debug information; may be NULL
  unsigned line;           // 0 if unknown
  unsigned function_start; // tells apart a script's functions of one name, or of none
  bool is_native;
  enum owner owner;
  const char *package; // of a dependency
};

struct stack {
  size_t depth;
  struct frame frames[]; // innermost first
};

struct stack_time {
  const struct stack *stack;
  double time;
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
  double excused; // taken out of `duration`, for model_options.excuse_descheduled
  unsigned phase; // an enum phase, or STALL_PHASE_STARTUP
  bool finished;
  bool counts; // toward lag and findings
  enum cause cause;
  double causes[CAUSE_COUNT];
  struct blame blame;
  const char *call; // for a sync-wait: the system call, and its file or child
  const char *subject;
  GArray *profile; // of stack_time
};

// The stalls of one culprit, in all processes. Those that have none are grouped by cause.
struct stall_group {
  enum cause cause;        // the leading one; never CAUSE_DESCHEDULED where there is a culprit
  bool is_below_threshold; // spans that are too short to be stalls, but add to lag
  bool has_unfinished;
  uint64_t count;
  double total;
  double causes[CAUSE_COUNT];
  struct stall *longest;
  struct stall *longest_by_cause[CAUSE_UNKNOWN + 1];
  GHashTable *loops; // to their time in this group, a double
};

// The totals of a loop over some time.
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

// A stretch in which a loop was overloaded, or spun.
struct episode {
  uint64_t start;
  double duration;
  double busy;
  double turns;
  struct blame blame;
  const char *descriptor; // of a spin, as "7 (socket:[4711])"
};

struct loop {
  struct process *process;
  uint32_t id;
  uint32_t tid;
  enum loop_role role;
  enum loop_stage stage;
  uint64_t start, ready, end;
  double startup;  // its length
  bool is_waiting; // as the trace ends
  struct activity activity;
  GPtrArray *stalls; // the longest, longest first
  uint64_t stall_count;
  struct stall *longest_in_phase[STALL_PHASE_COUNT]; // of the spans that count, stalls or not
  double excused;
  GHashTable *profile; // stack to its time in all stalls, a double
  struct episode overload;
  struct episode spin;
  struct loop_tracker *tracker;
};

struct job {
  uint64_t id;
  uint64_t queued;
  float wait, run, delivery;
  float cpu; // negative if not measured
  const char *subject;
  uint16_t kind; // an index into pool.kinds
  uint16_t worker;
  uint8_t state; // an enum job_state
  bool never_slept;
};

struct job_kind {
  const char *name;
  bool is_dns;
  double jobs, cancelled;
  double worked;
  struct distribution waits, runs, deliveries;
  struct job slowest; // by run time; `id` is 0 if none was slow
};

enum starvation_reason { REASON_WORKERS_BUSY, REASON_SLOW_IO_CAP, REASON_COUNT };

struct holder {
  const struct job_kind *kind;
  double share; // of the time for which workers were held
  struct blame site;
};

// The starved jobs of one kind and reason.
struct starvation {
  const struct job_kind *kind;
  enum starvation_reason reason;
  uint64_t count;
  double total_wait;
  struct job worst;
  struct blame site;
  GArray *behind; // of holder, largest share first
};

struct what_if {
  unsigned size;
  double *max_waits; // by kind; NAN for a kind with no slow job
  double max_wait;
};

struct pool {
  unsigned size; // 0 until a job is submitted
  unsigned max_depth;
  unsigned depth;           // as the trace ends
  GPtrArray *kinds;         // of job_kind
  GArray *slow_jobs;        // of job, by the time queued; `unfinished` are among them
  bool dropped_slow_jobs;   // there were too many, and only those around the worst wait are kept
  GArray *unfinished;       // of job
  GPtrArray *starved;       // of starvation, worst first
  GPtrArray *delayed;       // the same for shorter waits, where they are common and none starved
  GArray *what_if;          // of what_if, by size
  unsigned sufficient_size; // the least that starves no job, or 0
  bool is_cpu_bound;
  bool is_stuck;
  double growing_for; // how long the queue has only grown as the trace ends, or 0
  struct pool_tracker *tracker;
};

struct gap {
  const char *what;
  const char *why;
};

struct process {
  struct model *model;
  uint64_t identity;
  unsigned trace; // which argument it came from
  uint32_t pid, parent_pid;
  const char *host, *program, *script, *directory, *libuv;
  bool is_node;
  bool is_described; // false if the event that says all of the above was lost
  double cores;
  double stall_threshold;
  int64_t wall_offset;
  uint64_t start, end;
  uint64_t origin; // the instant at which its trace began
  enum process_ending ending;
  uint64_t lost, lost_detail;
  uint64_t detail_since; // what came before was cut down to totals at the size cap; or 0
  GArray *gaps;
  GPtrArray *loops;
  struct pool pool;
  struct process_tracker *tracker;
};

struct finding {
  const char *kind;
  enum severity severity;
  double weight; // ranks findings of one severity
  char *summary;
  GPtrArray *details; // of lines
  char *advice;
  const struct process *process;
  uint64_t instant;
  const struct frame *culprit;
  const char *pattern; // findings of one kind and pattern in several processes become one; or NULL
};

struct model_options {
  double from, to; // since each trace began; `to` is 0 for its end
  double stall;    // 0 for what each process was recorded with
  bool count_startup;
  bool excuse_descheduled;
  bool is_following; // for a long-lived view, which cannot afford to keep paths and hosts
  void *context;
  // A stall that this accepts is shown, and counts toward nothing.
  bool (*is_allowed)(const struct stall *stall, void *context);
  // For views that need more than the model keeps: each event of these types, after the model
  // has taken it, and each span that counts as long, once it is judged.
  uint32_t observed_events;
  void (*on_event)(struct process *process, const struct event *event, void *context);
  void (*on_span)(struct stall *span, void *context);
};

struct model {
  struct model_options options;
  GPtrArray *processes; // by start
  GPtrArray *groups;    // of stall_group, by total time
  GPtrArray *findings;  // worst first
  GPtrArray *damage;    // of descriptions
  double duration;
  uint64_t lost_events;
  bool lost_totals; // and not only detail
  enum severity severity;
  struct model_tracker *tracker;
};

// Reads the traces to their ends. NULL, with `error` set, if one cannot be read.
struct model *model_load(char *const *paths, size_t count, const struct model_options *options,
                         GError **error);
// The same in steps, to follow growing traces. Until it is finished, a model has its processes,
// their loops' totals and stalls so far, and `groups` unranked; it has no pools or findings.
struct model *model_open(char *const *paths, size_t count, const struct model_options *options);
bool model_update(struct model *model, GError **error);
void model_finish(struct model *model);

// NULL if the trace has not mentioned that loop.
struct loop *process_loop(const struct process *process, uint32_t id);

void model_free(struct model *model);

// For sorting with the largest first.
static inline int descending(double a, double b) {
  return (a < b) - (a > b);
}

#define FOR_EACH(type, item, array)                                                                \
  for (type **item##_at = (type **)(array)->pdata, *item;                                          \
       item##_at && item##_at < (type **)(array)->pdata + (array)->len && (item = *item##_at, 1);  \
       item##_at++)

#define FOR_EACH_VALUE(type, item, array)                                                          \
  for (type *item = (type *)(array)->data; item && item < (type *)(array)->data + (array)->len;    \
       item++)

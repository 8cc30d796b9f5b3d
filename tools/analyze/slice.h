// What one process did in one stretch of time. The analyzer hands slices out finished, and nothing
// changes them. Any two of one process merge, in any order.
#pragma once

#include "analyze/activity.h"
#include "analyze/heap.h"
#include "analyze/profile.h"
#include "analyze/stall.h"

// A stretch in which a loop was overloaded, or spun.
struct episode {
  uint64_t start;
  double duration;
  double busy;
  double turns;
  double longest_span;
  struct profile profile; // of an overload
  struct blame blame;     // for a spin
  const char *descriptor; // of a spin, as "7 (socket:[4711])"
  bool is_closed;         // and watched all the same
};

struct stall_totals {
  double count, time;
};

struct loop_slice {
  struct loop *loop;
  struct activity activity; // without the time that was set aside
  double set_aside;         // as excused or allowed
  double excused;
  double stall_count;
  struct stall_totals folded; // those among them of which the size cap left only the totals
  GPtrArray *stalls;          // the longest, longest first
  // Of the spans that count, stalls or not; and start-up and shutdown, whether or not they do.
  struct stall *longest_in_phase[STALL_PHASE_COUNT];
  struct stall *open_stall; // only from analyzer_peek()
  GHashTable *profile;      // stack to its requests, in all stalls that count
  struct profile busy;
  struct episode overload, spin; // the longest
  struct heap_course heap;
};

struct job {
  uint64_t id;
  uint64_t queued;
  float wait, run, delivery;
  float cpu; // negative if not measured
  const char *subject;
  uint16_t kind; // its number
  uint16_t worker;
  uint8_t state; // an enum job_state
  bool never_slept;
};

// A slice has kinds by their numbers in the trace. A summary joins and names them.
struct job_kind {
  uint16_t number;
  const char *name;
  bool is_dns;
  double jobs, cancelled;
  double worked;
  struct distribution waits, runs, deliveries;
  struct job slowest; // by run time; `id` is 0 if none was slow
};

struct pool_slice {
  GPtrArray *kinds;  // of job_kind
  GArray *slow_jobs; // of job; `unfinished` are among them
  unsigned max_depth;
  // These tell how the pool was left, so only a process's last slice has them.
  unsigned depth;
  double growing_for; // how long the queue had only grown, or 0
  GArray *unfinished; // of job
};

// For views that follow time, a slice also lists single things, in no order.
enum moment_kind {
  MOMENT_PERIOD,     // the short spans and polls between two heartbeats
  MOMENT_SPAN,       // a long span
  MOMENT_SHORT_SPAN, // the same, in full detail
  MOMENT_JUDGED,     // a long span, start-up or stop of the process, with its cause
  MOMENT_POLL,
  MOMENT_QUEUE, // also from before the window, as a depth holds until the next
  MOMENT_JOB,
};

#define MOMENT_BIT(name) (1U << MOMENT_##name)

struct moment {
  enum moment_kind kind;
  bool is_loading;         // a period that is start-up, if its loop ever gets past loading
  const struct loop *loop; // NULL for the pool
  uint64_t begin, end;
  union {
    struct {
      uint64_t phases[PHASE_COUNT]; // spans have only these
      float probed, waited, longest, turns;
    };
    struct stall *stall;
    struct poll_event poll;
    struct pool_summary_event queue;
    struct job_event job; // its subject need not be valid UTF-8
  };
};

struct slice {
  const struct process *process;
  uint64_t begin, end; // heartbeats. A span is in the slice in which it was judged.
  GPtrArray *loops;    // of loop_slice
  GHashTable *by_loop;
  GHashTable *groups; // of stall_group
  struct pool_slice pool;
  struct cpu_use cpu;
  double lost;      // events, not counting detail
  GArray *timeline; // of moment; merging leaves it behind
};

struct slice *slice_new(const struct process *process);
void slice_free(struct slice *slice);
void slice_merge(struct slice *into, const struct slice *from);

// Whether its process ended in it, and in this way. A follower gets empty slices after that one.
static inline bool slice_ends_with(const struct slice *slice, enum process_ending ending) {
  return slice->process->ending == ending && slice->begin < slice->end;
}

// For a slice that is being made. These two add an empty part if there is none.
struct loop_slice *slice_loop(struct slice *slice, struct loop *loop);
struct job_kind *kinds_numbered(GPtrArray *kinds, uint32_t number);
void loop_slice_list_stall(struct loop_slice *part, struct stall *stall);
// The requests of a stack in its `profile`.
GArray *loop_slice_profile_of(struct loop_slice *part, const struct stack *stack);
void episode_keep_longer(struct episode *kept, const struct episode *episode);

GArray *timeline_new(void);
GPtrArray *kinds_new(void);
void job_kind_add_counts(struct job_kind *kind, const struct job_summary_event *summary);
void job_kind_keep_slowest(struct job_kind *kind, const struct job *job);
void job_kind_add_times(struct job_kind *kind, const struct job_times_event *times, double share);
// A `sign` of -1 takes out totals that were added.
void job_kind_merge(struct job_kind *into, const struct job_kind *from, int sign);

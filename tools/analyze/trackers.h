// The analyzer's working state while events stream in.
#pragma once

#ifndef UVSCOPE_ANALYZE_INTERNALS
#error "trackers are private to analyze/; use its slices"
#endif

#include "analyze/analyzer.h"
#include "base/say.h"

struct analyzer_tracker {
  struct slice_sink sink;
  GHashTable *processes; // by identity
  GPtrArray *sources;    // of trace_source
  struct process *latest;
  const char *first_host;
  unsigned trace;
  int64_t trace_start;  // wall time; known ahead only when it is needed
  GHashTable *subjects; // a set of those that jobs were given
  size_t subjects_size;
  size_t shared_frames; // in the stacks that all stores keep for good
  struct symbolizer *symbolizer;
};

struct process_tracker {
  struct analyzer *analyzer;
  struct slice *slice; // the one being made
  unsigned origin;
  uint64_t previous_heartbeat;
  struct stretch_event stretch; // of history; its `end` is 0 unless it is being read
  uint64_t folded_until;
  double recorded_stall;
  bool is_within_period;
  bool is_finished;
  GHashTable *loops;     // by id
  GPtrArray *live_loops; // those that may have spans to judge
  GHashTable *threads;   // evidence, by tid
  GArray *pauses;        // of pause_event, not yet judged
  GArray *cpu_summaries; // of cpu_summary_event, for the spans that are not
  struct stack_store *stacks;
  struct pool_tracker *pool;
  struct catch_up *catch_up; // only when following
};

struct sample {
  uint64_t time;
  uint64_t job;
  uint32_t origin; // 0 if unknown
  uint32_t stack;
  uint32_t weight; // in the profile
  enum thread_state state;
  bool in_microtask;
  bool is_picked;
  const char *call;
  const char *subject;
  const struct request *request; // or its trigger, or NULL
};

// What the watchdog saw of one thread lately, in order of time.
struct evidence {
  GArray *samples; // of long spans
  GArray *drawn;   // the profile's samples
  GArray *usages;  // of usage_event
  bool is_needed;
  uint64_t needed_since;
};

// A stretch that may turn out to be an episode.
struct run {
  struct episode episode;
  uint64_t end;
  double peak_surplus;
  double waited;
  double busy;
  double last_slept; // in a spin's latest period
  uint32_t callback; // a frame
  int callback_lead;
  GHashTable *samples; // of a spin: stack number to count
};

struct loop_tracker {
  struct activity loading;
  uint64_t summarized_until;
  double waited_ahead; // counted before the summary that tells of it
  bool was_loading;
  bool has_turned;
  bool is_live;
  uint64_t inherited_start; // from a set-up loop before it
  GArray *spans;            // of span_event, finished but not yet judged
  struct span_event open_span;
  uint64_t last_finished_serial;
  struct folded_stalls_event folded; // told just before their summary
  bool startup_is_judged;
  uint64_t paused_until; // the last stop of the process that is accounted for
  struct stall *picked;  // the latest span that stands for those which were not sampled
  struct run busy_run;
  struct run spin_run;
};

static inline const struct analyzer_options *options_of(const struct process *process) {
  return &process->tracker->analyzer->options;
}

// A loop's part of the slice being made.
static inline struct loop_slice *part_of(struct loop *loop) {
  return slice_loop(loop->process->tracker->slice, loop);
}

void process_add_gap(struct process *process, enum gap_id id, const char *why);

// NULL if it is empty, or not wanted.
const char *intern_subject(const struct process *process, const char *subject);

// The analyzer's working state while events stream in. No view reads any of this.
#pragma once

#include "analyze/model.h"
#include "symbols/text.h"

struct model_tracker {
  GHashTable *processes; // by identity
  GHashTable *groups;
  GPtrArray *sources; // of trace_source
  struct process *latest;
  unsigned trace;
  int64_t trace_start; // wall time; known ahead only when a window needs it
  size_t slow_jobs;    // kept, in all processes
  struct symbolizer *symbolizer;
};

struct process_tracker {
  unsigned origin;
  uint64_t from, to; // the window, as instants
  uint64_t previous_heartbeat;
  GHashTable *loops;     // by id
  GPtrArray *live_loops; // those that may have spans to judge
  GHashTable *threads;   // evidence, by tid
  GArray *pauses;        // of pause_event, not yet judged
  struct stack_store *stacks;
};

struct sample {
  uint64_t time;
  uint64_t job;
  uint32_t origin; // 0 if unknown
  uint32_t stack;
  enum thread_state state;
  bool in_microtask;
  const char *call;
  const char *subject;
};

// What the watchdog saw of one thread lately, in order of time.
struct evidence {
  GArray *samples;
  GArray *usages; // of usage_event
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
  double longest_span;
  double last_slept; // in a spin's latest period
  uint32_t callback; // a frame
  int callback_lead;
  GHashTable *samples; // stack number to count
};

struct loop_tracker {
  struct activity loading;
  uint64_t summarized_until;
  bool was_loading;
  bool is_live;
  uint64_t inherited_start; // from a set-up loop before it
  GArray *spans;            // of span_event, finished but not yet judged
  struct span_event open_span;
  uint64_t last_finished_serial;
  bool startup_is_judged;
  uint64_t paused_until; // the last stop of the process that is accounted for
  struct run busy_run;
  struct run spin_run;
  struct run best_busy_run;
  struct run best_spin_run;
};

void process_add_gap(struct process *process, const struct gap_event *gap);

// NULL if it is empty, or not wanted.
const char *intern_subject(const struct process *process, const char *subject);

// How much of [begin, end) lies in the window, and whether its middle does.
double window_overlap(const struct process *process, uint64_t begin, uint64_t end);
bool window_holds(const struct process *process, uint64_t begin, uint64_t end);

static inline double time_between(uint64_t earlier, uint64_t later) {
  return later > earlier ? (double)(later - earlier) : 0;
}

// Adds to the double that a table holds for `key`.
void table_add(GHashTable *table, const void *key, double amount);
GHashTable *table_of_doubles(void);

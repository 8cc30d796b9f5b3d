// Turns the events of traces into slices, in one pass. It can follow traces that still grow.
#pragma once

#include "analyze/slice.h"
#include "base/clock_time.h"

// Where slices go. Each lasts only for the call.
struct slice_sink {
  void (*on_slice)(const struct slice *slice, void *context);
  void *context;
  unsigned moments;  // the MOMENT_BITs that the timeline is to have
  bool needs_origin; // process_offset() must be right from the first slice on
};

struct analyzer_options {
  double from, to;                        // since each trace began; `to` is 0 for its end
  struct clock_range clock;               // a window by the clock; 0 for an edge that is open
  struct typed_time typed_from, typed_to; // these three are what `clock` is made from
  double last;
  double stall; // 0 for what each process was recorded with
  bool count_startup;
  bool count_workers;
  bool excuse_descheduled;
  bool keeps_stacks; // of all busy time, and not only its functions
  // A stall that this accepts is shown, and counts toward nothing.
  bool (*is_allowed)(const struct stall *stall, void *context);
  // A process that this accepts is shown, and neither its loops nor its pool count.
  bool (*sets_aside)(const struct process *process, void *context);
  void *context;
  struct tooling *tooling; // if not NULL, the time of tooling does not count, and is added up here
  double slice_length;     // 0 for the default
  // If not 0, the traces are followed in bounded memory. A loop that ended is remembered for this
  // long, and slices have no slow jobs, and no paths or hosts.
  double follow_for;
  bool follows_jobs; // they have slow jobs all the same
};

static inline bool is_by_clock(const struct analyzer_options *options) {
  return options->clock.first || options->clock.last;
}

struct analyzer {
  struct analyzer_options options;
  GPtrArray *processes;  // as they were found; by start, once it has finished
  GPtrArray *damage;     // of descriptions
  uint64_t lost;         // events that are no process's in particular
  int64_t removed_until; // traces that ended by this Unix time went at their folder's cap; or 0
  struct analyzer_tracker *tracker;
};

struct analyzer *analyzer_new(char *const *paths, size_t count,
                              const struct analyzer_options *options, struct slice_sink sink);
// Free the slices of its processes first.
void analyzer_free(struct analyzer *analyzer);

// Reads all that is new. False, with `error` set, if a trace cannot be read.
bool analyzer_read(struct analyzer *analyzer, GError **error);
// Takes the traces to have ended, and hands out the last slices.
void analyzer_finish(struct analyzer *analyzer);

// The wall time from which `from` and `to` count. False, with `error` set, if it cannot be read.
bool analyzer_trace_start(const char *path, int64_t *start, GError **error);

// Widens `range` to all that a trace covers by the clock. It fails likewise.
bool analyzer_survey(const char *path, struct clock_range *range, GError **error);

// The rest is for following.

// A new slice of what is not final yet: spans that are to be judged or still open, and the queue.
// It has a part for every loop.
struct slice *analyzer_peek(const struct process *process);
// Judges the last spans of a process that fell silent, which would wait for one more heartbeat.
void analyzer_settle(const struct process *process);
void analyzer_forget(const struct process *process);

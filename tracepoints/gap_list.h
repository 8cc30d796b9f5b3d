// Every gap: something that could not be measured, with the figures that it spoils. The verdict,
// the gate, `metrics` and `doctor` all go by this list. A trace stores a gap's name as text, so a
// name never changes.
#pragma once

#include <string.h>

enum figure {
  FIGURE_LAG = 1 << 0, // with stalls, saturation and utilization
  FIGURE_TURNS = 1 << 1,
  FIGURE_PHASES = 1 << 2,
  FIGURE_PENDING = 1 << 3, // the pending phase, apart from poll
  FIGURE_STARTUP = 1 << 4, // where it ends
  FIGURE_POOL = 1 << 5,    // jobs, their waits, and the queue's depth
  FIGURE_FILE_JOBS = 1 << 6,
  FIGURE_HOLDERS = 1 << 7, // all that held the workers, which a what-if needs
  FIGURE_CULPRITS = 1 << 8,
  FIGURE_CAUSES = 1 << 9,
  FIGURE_SPIN = 1 << 10,
  FIGURE_ALL = (1 << 11) - 1,
  // Without these no problem is hidden. An unnamed spin still shows as overload.
  FIGURES_THAT_EXPLAIN = FIGURE_PENDING | FIGURE_CULPRITS | FIGURE_CAUSES | FIGURE_SPIN,
};

// Each has a name, the figures that are missing, and those that are shown but may be wrong. The
// last three are found by the analyzer, and are in no trace.
// clang-format off
#define GAPS(GAP) \
  GAP(PHASES, "phases", FIGURE_PHASES | FIGURE_PENDING, 0) \
  GAP(TURNS, "turns", FIGURE_TURNS, FIGURE_LAG) \
  GAP(PENDING, "pending", FIGURE_PENDING, 0) \
  GAP(POOL, "pool", FIGURE_POOL, 0) \
  GAP(STARTUP, "startup", 0, FIGURE_STARTUP) \
  GAP(NATIVE_STACKS, "native stacks", 0, FIGURE_CULPRITS) \
  GAP(RUNNING_STACKS, "running stacks", 0, FIGURE_CULPRITS) \
  GAP(SLEEPING_STACKS, "sleeping stacks", 0, FIGURE_CULPRITS) \
  GAP(JAVASCRIPT_STACKS, "JavaScript stacks", 0, FIGURE_CULPRITS) \
  GAP(RUN_QUEUE, "run queue", 0, FIGURE_CAUSES) \
  GAP(SPIN, "spin", FIGURE_SPIN, 0) \
  GAP(IO_URING, "io_uring", 0, FIGURE_FILE_JOBS) \
  GAP(EARLIER_JOBS, "earlier jobs", FIGURE_HOLDERS, FIGURE_POOL) \
  GAP(FIRST_PHASE, "first phase", 0, FIGURE_ALL) \
  GAP(THREADS, "threads", 0, FIGURE_ALL) \
  GAP(REST, "rest of the run", 0, FIGURE_ALL) \
  GAP(WHOLE_RUN, "whole run", 0, FIGURE_ALL) \
  GAP(PROCESS, "process", 0, FIGURE_ALL) \
  GAP(WINDOW, "window", FIGURE_LAG | FIGURE_TURNS | FIGURE_POOL, FIGURE_ALL) \
  GAP(UNKNOWN, "", 0, FIGURE_ALL)

#define GAP_ID(id, name, missing, unreliable) GAP_##id,
enum gap_id { GAPS(GAP_ID) GAP_COUNT };
// clang-format on

struct gap_class {
  const char *name;
  unsigned missing;
  unsigned spoiled; // missing or unreliable
};

static inline const struct gap_class *gap_class(enum gap_id id) {
#define GAP_CLASS(id, name, missing, unreliable) {name, missing, (missing) | (unreliable)},
  static const struct gap_class classes[GAP_COUNT] = {GAPS(GAP_CLASS)};
  return &classes[id];
}

// GAP_UNKNOWN for a name that a newer shim wrote.
static inline enum gap_id gap_named(const char *name) {
  enum gap_id id = 0;
  while (id < GAP_UNKNOWN && strcmp(gap_class(id)->name, name) != 0)
    id++;
  return id;
}

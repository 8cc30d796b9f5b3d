// The figures of an earlier run, on the gate's terms, to compare a run with.
#pragma once

#include "summary/gate/run.h"
#include "summary/load.h"

// A saved report has wall times, and says only in part how much of them the gate would count.
struct bounds {
  double least, most; // NAN if not measured
};

struct known_culprit {
  struct bounds longest; // first, so that it can be read as that
  unsigned line;
};

struct figures {
  struct bounds all[WORST_COUNT];
  GHashTable *culprits; // culprit_name() to known_culprit
  GPtrArray *paths;     // of named_path, longest first; a saved report has none
  GHashTable *kinds;    // interned name to the figure of its longest wait
  const char *loop_unjudgeable, *pool_unjudgeable;
};

void figures_init(struct figures *figures);
void figures_clear(struct figures *figures);

void figures_of_run(struct figures *figures, const struct judged_run *run);
// With no `budget` the figures are taken as they were saved.
void figures_of_report(struct figures *figures, const json_t *report, const struct budget *budget);

// Each keeps the worse of the two.
void bounds_raise(struct bounds *figure, struct bounds next);
void bounds_raise_in(GHashTable *table, const char *name, struct bounds next);
void figures_raise_culprit(struct figures *figures, const char *name, const struct frame *culprit,
                           struct bounds next);

// The figures of an earlier run, on the gate's terms, to compare a run with.
#pragma once

#include <jansson.h>

#include "summary/gate/run.h"

enum figure_name {
  FIGURE_STALL,
  FIGURE_LAG_P50,
  FIGURE_LAG_P90,
  FIGURE_LAG_P99,
  FIGURE_SATURATION,
  FIGURE_UTILIZATION,
  FIGURE_POOL_WAIT,
  FIGURE_POOL_DEPTH,
  FIGURE_COUNT,
};

// A saved report has wall times, and says only in part how much of them the gate would count.
struct figure {
  double least, most; // NAN if not measured
};

struct figures {
  struct figure all[FIGURE_COUNT];
  GHashTable *culprits; // culprit_name() to the figure of its longest stall
  GHashTable *kinds;    // interned name to the figure of its longest wait
  const char *loop_doubt, *pool_doubt;
};

void figures_init(struct figures *figures);
void figures_clear(struct figures *figures);

void figures_of_run(struct figures *figures, const struct judged_run *run);
void figures_of_report(struct figures *figures, const json_t *report, const struct budget *budget);

// Each keeps the worse of the two.
void figure_raise(struct figure *figure, struct figure next);
void figure_raise_in(GHashTable *table, const char *name, struct figure next);

// Which processes and loops get a place on the page, and where each finding points.
#pragma once

#include "analyze/model.h"

struct moment {
  const struct loop *loop; // NULL for a finding about the pool
  double length;
};

struct moment moment_of(const struct finding *finding);

// A new set of processes and judged loops: those of the first findings, and then the worst.
GHashTable *choose_subjects(const struct model *model);

// Records the command of `check -- COMMAND`, and keeps its trace only if that is wanted.
#pragma once

#include "summary/gate/verdict.h"

struct trial {
  char *trace; // NULL if nothing was recorded
  char *temporary;
};

// If the command fails, or records nothing, the verdict says so.
struct trial trial_run(struct verdict *verdict, const struct arguments *arguments,
                       const struct budget *budget);

// Call it once the verdict is whole: a trace that is kept gets a note there.
void trial_finish(struct trial *trial, struct verdict *verdict);

// Records the command of `check -- COMMAND`, and keeps its trace only if that is wanted.
#pragma once

#include "summary/gate/verdict.h"

// --load and --listen-timeout.
extern const struct option_spec load_options[];

struct check_run {
  char *trace; // NULL if nothing was recorded
  char *temporary;
};

// If the command fails, or records nothing, the verdict says so.
struct check_run check_run_start(struct verdict *verdict, const struct arguments *arguments,
                                 const struct budget *budget);

// Call it once the verdict is whole: a trace that is kept gets a note there.
void check_run_finish(struct check_run *run, struct verdict *verdict);

// The culprits of a run: all those over a limit, and the names that they keep from run to run.
#pragma once

#include "summary/gate/reading.h"

struct offender {
  const struct stall *stall; // its longest
  struct blame blame;        // it may be a lesser culprit of that stall
  double time;               // in that stall
  bool is_another_caller;
};

// Of offender, longest first: one for each function that alone broke a limit on stalls. After
// them comes one for each further caller that did so through the same function.
GArray *culprits_over(const struct judged_run *run, const struct limit *limit,
                      const GArray *others);

// NULL for a stall that does not count.
const struct stall_group *group_of_stall(const struct summary *summary, const struct stall *stall);

// The same in every checkout and after lines move: "parseBody (routes/upload.js)". The run's
// `scripts` tell where the project's folder is.
const char *culprit_name(const struct frame *culprit, const GPtrArray *scripts);
// Whether two such names are on the very same line of one file.
bool is_renamed(const char *name, unsigned line, const char *new_name, unsigned new_line);

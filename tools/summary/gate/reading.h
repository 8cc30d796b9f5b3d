// What a run measured for one limit, in its worst loop or pool.
#pragma once

#include "summary/gate/run.h"

struct reading {
  double value;            // the least that it is known to be; NAN if nothing was measured
  double ceiling;          // the most that it can be, going by what was recorded
  double excused;          // taken out of `value`
  const char *unjudgeable; // why it could be higher still, or why there is no value
  const struct process *process;
  const struct loop_slice *loop;
  const struct call_path *path; // if only this caller's part of `stall` is meant
  const struct stall *stall;
  const struct job_kind *kind;
  const struct job *job;
};

// `others` are the limits beside this one: it leaves out the phases and kinds that have their own.
// They may be NULL.
struct reading reading_of(const struct judged_run *run, const struct limit *limit,
                          const GArray *others);

bool limit_covers_span(const struct limit *limit, const GArray *others, const struct stall *span);

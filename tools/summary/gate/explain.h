// Says who is behind a reading that is too high, and what to do.
#pragma once

#include "summary/gate/reading.h"
#include "summary/gate/verdict.h"

void explain(struct result *result, const struct judged_run *run, const struct limit *limit,
             const struct reading *reading);

// For a limit on stalls: every culprit that is over it. `others` is as for reading_of().
void explain_all_stalls(struct result *result, const struct judged_run *run,
                        const struct limit *limit, const GArray *others);

// Says who is behind a reading that is too high, and what to do.
#pragma once

#include "summary/gate/reading.h"
#include "summary/gate/verdict.h"

void explain(struct result *result, const struct judged_run *run, const struct limit *limit,
             const struct reading *reading);

// What to do about a finding.
#pragma once

#include "summary/summary.h"

// For stalls whose cause is the code's own. NULL if no remedy is known.
const char *advice_for_stalls(const struct stall_group *group);

const char *advice_for_starvation(const struct pool *pool, const struct starvation *victim);
const char *advice_for_stuck_pool(void);

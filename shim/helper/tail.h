// Sees to it that a kill, which can come at any instant, loses nothing that a limit could rest on.
// For the helper only.
#pragma once

#include <stdbool.h>

void tail_start(void);

// After each look that ends no period: writes the period so far if a stall is in it.
void tail_look(void);

// Before the helper does what may take long. A kill meanwhile leaves a gap.
void tail_look_away(void);

// Call at each look. The tail cannot tell of jobs, nor take back a gap.
bool tail_wants_period(void);

// Whether the next look must come soon even if every loop is idle.
bool tail_is_watching_jobs(void);

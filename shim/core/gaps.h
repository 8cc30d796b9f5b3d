// What cannot be measured in this process, so that the report shows it as missing and not as zero.
#pragma once

#include "gap_list.h"

// From any thread. `why` must last, and gives the cause, a semicolon, and the fix. Only the first
// report of each gap is kept.
void gap_report(enum gap_id gap, const char *why);

// On the helper, between recordings: forgets a gap that held for the last one only.
void gap_withdraw(enum gap_id gap);

// NULL if it has not been reported.
const char *gap_reason(enum gap_id gap);

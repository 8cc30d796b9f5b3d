// What cannot be measured in this process, so that the report shows it as missing and not as zero.
#pragma once

#include <stddef.h>

#include "events.h"

// From any thread. Both strings must last; `why` gives the cause, a semicolon, and the fix.
// Only the first report of each `what` is kept.
void gap_report(const char *what, const char *why);

// On the helper, between recordings: forgets a gap that held for the last one only.
void gap_withdraw(const char *what);

// False past the last one.
bool gap_at(size_t index, struct gap_event *gap);

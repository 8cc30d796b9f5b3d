// The report for people.
#pragma once

#include "base/terminal.h"
#include "summary/summary.h"

enum style style_of(enum severity severity);

// A healthy program gets only its verdict, unless `show_all` is set.
void text_report(struct terminal *out, const struct summary *summary, bool show_all);

// What is missing from the trace or could not be measured.
void text_caveats(struct terminal *out, const struct summary *summary);

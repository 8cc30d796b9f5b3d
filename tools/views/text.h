// The report for people.
#pragma once

#include "base/terminal.h"
#include "summary/summary.h"

enum style style_of(enum severity severity);

// A healthy program gets only its verdict, unless `show_all` is set.
void text_report(struct terminal *out, const struct summary *summary, bool show_all);

// The report that ends a recording. Blank lines can set it apart from a command's own output. False
// after a message.
bool text_closing_report(FILE *file, char *trace, const struct analyzer_options *options,
                         bool is_set_apart);

// What is missing from the trace or could not be measured.
void text_caveats(struct terminal *out, const struct summary *summary);

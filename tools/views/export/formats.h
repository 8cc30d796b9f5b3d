// The formats of `uvscope export`. docs/export.md has more.
#pragma once

#include <stdio.h>

#include "summary/summary.h"

// Trace Event JSON is written as the slices pass. Ending it frees the sink, and with no summary
// writes nothing more.
struct slice_sink perfetto_begin(FILE *file);
void perfetto_end(struct slice_sink sink, const struct summary *summary);

// These return false after a message.
bool export_folded(const struct summary *summary, FILE *file);
bool export_pprof(const struct summary *summary, FILE *file);

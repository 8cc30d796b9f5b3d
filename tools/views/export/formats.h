// The formats of `uvscope export`. Each returns false after a message. docs/export.md has more.
#pragma once

#include <stdio.h>

#include "analyze/model.h"

// Trace Event JSON, written as the traces are read again.
bool export_perfetto(const struct model *model, FILE *file);
bool export_folded(const struct model *model, FILE *file);
bool export_pprof(const struct model *model, FILE *file);

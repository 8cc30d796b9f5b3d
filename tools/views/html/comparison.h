// The few numbers by which two runs are compared. Run in page/data.js describes the results.
#pragma once

#include <jansson.h>

#include "summary/summary.h"

json_t *comparison_side(const json_t *report, const double worst[WORST_COUNT], double stalls);
// The report may have come from any file: what is missing or of the wrong type comes out as null.
json_t *comparison_side_of_saved(const json_t *report);

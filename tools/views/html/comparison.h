// The few numbers by which two runs are compared.
#pragma once

#include <jansson.h>

// Takes a JSON report, which may have come from any file: what is missing or of the wrong type
// comes out as null. Run in page/data.js describes the result.
json_t *comparison_side(const json_t *report);

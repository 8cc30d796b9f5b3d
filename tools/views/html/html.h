// The report as one page that opens offline. docs/html.md describes it.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analyze/model.h"
#include "views/output_file.h"

extern const struct output_kind html_output;

// `baseline` is the JSON report of an earlier run, or NULL. False after a message.
bool html_report(FILE *file, const struct model *model, const json_t *baseline);

// The report as one page that opens offline. docs/html.md describes it.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "summary/summary.h"
#include "views/html/notes.h"
#include "views/output_file.h"

extern const struct output_kind html_output;

// `baseline` is the JSON report of an earlier run, or NULL. The notes serve only once.
void html_report(FILE *file, const struct summary *summary, struct page_notes *notes,
                 const json_t *baseline);

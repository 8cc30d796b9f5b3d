// All that the page shows: the JSON report, trimmed, and beside it what only pictures need.
#pragma once

#include <jansson.h>

#include "summary/summary.h"
#include "views/html/notes.h"

// PageData in page/data.js describes it.
json_t *page_data(const struct summary *summary, struct page_notes *notes, const json_t *baseline);

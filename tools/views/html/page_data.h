// All that the page shows: the JSON report, trimmed, and beside it what only pictures need.
#pragma once

#include <jansson.h>

#include "analyze/model.h"

// PageData in page/data.js describes it. NULL after a message.
json_t *page_data(const struct model *model, const json_t *baseline);

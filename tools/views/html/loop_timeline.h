// One loop over time. A bin keeps the worst lag in it, so that no spike is averaged away.
#pragma once

#include "summary/summary.h"
#include "views/html/bins.h"
#include "views/html/texts.h"

struct loop_timeline *loop_timeline_new(const struct loop_slice *part, const struct bins *bins);
void loop_timeline_free(struct loop_timeline *timeline);

void loop_timeline_add(struct loop_timeline *timeline, const struct moment *moment);

// Timeline in page/data.js describes it.
json_t *loop_timeline_json(const struct loop_timeline *timeline, struct texts *texts);

// A stall's culprit, or with none its cause. NULL if neither is known.
const char *say_culprit(const struct stall *stall);

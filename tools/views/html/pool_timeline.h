// One pool over time: the depth of its queue, and as many of its slow jobs as the page has room
// for.
#pragma once

#include "analyze/model.h"
#include "views/html/bins.h"
#include "views/html/texts.h"

struct pool_timeline *pool_timeline_new(const struct process *process, const struct bins *bins,
                                        unsigned job_budget);
void pool_timeline_free(struct pool_timeline *timeline);

// Summaries come in order of time.
void pool_timeline_add_summary(struct pool_timeline *timeline,
                               const struct pool_summary_event *summary);
void pool_timeline_add_job(struct pool_timeline *timeline, const struct job_event *job,
                           const char *kind);

// PoolView in page/data.js describes it.
json_t *pool_timeline_json(struct pool_timeline *timeline, struct texts *texts);

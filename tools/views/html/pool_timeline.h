// One pool over time: the depth of its queue, and as many of its slow jobs as the page has room
// for. PoolView in page/data.js describes it.
#pragma once

#include "summary/pool.h"
#include "views/html/bins.h"
#include "views/html/notes.h"
#include "views/html/texts.h"

json_t *pool_timeline_json(const struct pool *pool, const struct process_notes *notes,
                           const struct bins *bins, unsigned job_budget, struct texts *texts);

// How a profile of busy time reads. Results are those of say().
#pragma once

#include "summary/summary.h"

// "render (app.js:3) 92%, flush (app.js:9) 8%", or that there are too few samples.
const char *say_busiest(const struct process *process, const struct profile *profile);
// The user's functions that spend their time in others, with all of that time; or NULL.
const char *say_busiest_callers(const struct process *process, const struct profile *profile);
// "GET /orders 71%, POST /login 20%"; or NULL.
const char *say_busiest_routes(const struct profile *profile);

// The user's function with the most time, counting the dependencies that it calls; or else a
// dependency's. NULL if none has a fair part of the time.
const struct frame *profile_culprit(const struct profile *profile);

// How the things in a trace are named, and read in a sentence. Results are those of say(). Text
// from the traced program passes through unescaped.
#pragma once

#include "base/say.h"
#include "summary/summary.h"

extern const char *const phase_names[STALL_PHASE_COUNT];
extern const char *const role_names[ROLE_COUNT];
extern const char *const cause_names[CAUSE_COUNT];
extern const char *const severity_names[];
extern const char *const reason_names[REASON_COUNT];

const char *stall_phase_name(const struct stall *stall, const char *unknown);
const char *cause_name(enum cause cause, const char *unknown);

// Relative to where the process ran, if it lies there.
const char *say_path(const struct process *process, const char *path);
// "parseBody (src/upload.js:48)".
const char *say_frame(const struct process *process, const struct frame *frame);
// The same, after "await" if it only waits for the frames inside it.
const char *say_stack_frame(const struct process *process, const struct frame *frame);
// "POST /orders/:id 84%, GET /customers/:id 16%", or one name alone if it has all the time. NULL if
// none of that sort has a share worth telling.
const char *say_requests(const GArray *requests, enum request_sort sort);
// "JSON.parse < parseBody (src/upload.js:48) < await save (src/server.js:17)". NULL with no stack.
const char *say_blame(const struct process *process, const struct blame *blame);
// "node server.js": with no pid, so that the processes of a cluster, and two runs, line up.
const char *say_program(const struct process *process);
// "node server.js (pid 4312)".
const char *say_process(const struct process *process);
// "main loop", "worker loop (thread 4320)".
const char *say_loop(const struct loop *loop);
// "p50 0 ms, p90 2.1 ms, p99 190 ms, max 200 ms".
const char *say_lags(const struct activity *activity);
// "node server.js", whatever its service is called.
const char *say_command(const struct process *process);
// The name that it was given, or else its script or its binary. NULL if none is known.
const char *say_service(const struct process *process);
// By the clock; or where that is not known, as a time into the trace.
const char *say_when(const struct summary *summary, const struct process *process,
                     uint64_t instant);

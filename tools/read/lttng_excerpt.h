// An LTTng trace may hold only part of a process's life: its session began late, or a snapshot's
// start was overwritten. This passes on that part as if the process had begun there, so that
// durations and shares describe what is in the trace.
#pragma once

#include "read/trace_source.h"

// What it needs to see, whether or not the sink wants it.
#define EXCERPT_EVENTS                                                                             \
  (EVENT_BIT(process) | EVENT_BIT(heartbeat) | EVENT_BIT(loop) | EVENT_BIT(loop_summary) |         \
   EVENT_BIT(span) | EVENT_BIT(module))

struct excerpts;

struct excerpts *excerpts_new(const struct event_sink *sink);

// Takes a session's events in order of time. `is_whole` is false for one from a time for which
// some CPU's buffer is missing.
void excerpts_take(struct excerpts *excerpts, uint64_t source, const struct event *event,
                   bool is_whole);

// Another session may tell of the same processes. Only what is later is then passed on.
void excerpts_end_session(struct excerpts *excerpts);

void excerpts_free(struct excerpts *excerpts);

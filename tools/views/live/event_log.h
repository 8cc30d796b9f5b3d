// The lines of `uvscope watch`: one JSON object for each stall and finding. docs/live.md has the
// keys.
#pragma once

#include "summary/follow.h"

#define EVENT_LOG_WINDOW (10 * SECOND)

struct event_log {
  GString *lines;     // not yet written
  int64_t since;      // of what was in the trace at first, only what ended after this is told
  bool has_caught_up; // all that comes now is new, whatever the clock says
  GHashTable *processes;
};

struct event_log event_log_new(int64_t since);
void event_log_clear(struct event_log *log);
struct slice_sink event_log_listener(struct event_log *log);
// After each update of the follower: adds what has come to rest, and what is stuck.
void event_log_update(struct event_log *log, const struct follower *follower);
// Adds what was held back to see if more of it would come.
void event_log_finish(struct event_log *log);

// An LTTng session for the length of one command.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct lttng_session {
  char *name;  // NULL until the session exists
  GPid daemon; // one that we started, or 0
};

// Takes the events of processes that were given `tag`. False after a message, with all undone.
bool lttng_session_start(struct lttng_session *session, const char *output, bool full_detail,
                         uint64_t tag);

// Removes what lttng_session_start() made, and nothing else.
void lttng_session_finish(struct lttng_session *session);

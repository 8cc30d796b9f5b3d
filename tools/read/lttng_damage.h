// Finds the damage in an LTTng trace that libbabeltrace2 would miss, or would hang on.
#pragma once

#include "read/trace_source.h"

void lttng_note_damage(const struct event_sink *sink, const char *path, const char *how);

// Those of the folders that libbabeltrace2 can be given. The array does not own them.
GPtrArray *lttng_readable_folders(const GPtrArray *folders, const struct event_sink *sink);

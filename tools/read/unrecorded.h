// Reads a trace's list of the processes that could not be recorded.
#pragma once

#include "read/trace_source.h"

void unrecorded_read(const char *path, const struct event_sink *sink);

// Reads traces that LTTng wrote, through libbabeltrace2.
#pragma once

#include "read/trace_source.h"

bool lttng_read(const GPtrArray *folders, const struct event_sink *sink, GError **error);

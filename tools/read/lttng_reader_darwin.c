#include "read/lttng_reader.h"

bool lttng_read(const GPtrArray *folders, const struct event_sink *sink, GError **error) {
  (void)sink;
  g_set_error(error, TRACE_ERROR, 0,
              "%s was written by LTTng, and uvscope for macOS reads only its own traces. Read it "
              "on Linux.",
              (const char *)folders->pdata[0]);
  return false;
}

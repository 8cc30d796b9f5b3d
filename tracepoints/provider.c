#include "provider.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "provider_events.h"

#define EMIT_CASE(name)                                                                            \
  case EVENT_##name:                                                                               \
    lttng_ust_tracepoint(uvscope, name, process_identity, fields);                                 \
    break;

static void emit(enum event_id id, uint64_t process_identity, const void *fields) {
  switch (id) {
    TRACE_EVENTS(EMIT_CASE)
  case EVENT_COUNT:
    break;
  }
}

static bool is_enabled(void) {
  return lttng_ust_tracepoint_enabled(uvscope, process);
}

__attribute__((visibility("default"))) const struct provider uvscope_provider = {emit, is_enabled};

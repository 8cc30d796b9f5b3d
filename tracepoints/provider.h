// What libuvscope-lttng.so offers the shim, which loads it only when asked to.
#pragma once

#include "events.h"

#define PROVIDER_FILE "libuvscope-lttng.so"
#define PROVIDER_SYMBOL "uvscope_provider"
// Each LTTng event starts with this field, since all processes of a user share LTTng's buffers.
#define PROVIDER_PROCESS_FIELD "source"
// Above this bit, that field holds the value of UVSCOPE_TAG, if it was set.
#define PROVIDER_TAG_SHIFT 40

struct provider {
  void (*emit)(enum event_id id, uint64_t process_identity, const void *fields);
  bool (*is_enabled)(void);
};

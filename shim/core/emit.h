// Sends an event to both outputs: a ring for the built-in trace, and LTTng if it was asked for.
#pragma once

#include "core/ring.h"

// From the thread that owns `ring`. With no ring, the event goes to LTTng alone. Keeps errno.
void emit(struct ring *ring, enum event_id id, const void *fields);

#define EMIT(ring, name, ...) emit(ring, EVENT_##name, &(struct name##_event){__VA_ARGS__})

// Loads the provider, or reports why not.
void emit_load_lttng(void);
// LTTng's threads and buffers do not survive a fork.
void emit_drop_lttng(void);
bool emit_has_lttng(void);
bool emit_lttng_is_listening(void);

// Reaches the isolates of JavaScript threads that were running before the recording began.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// On the helper, once, before the rest.
void isolates_load(void);

// On the helper: the isolate of the thread with this control block, or NULL. It stays alive until
// isolates_release(), which must follow in either case.
void *isolates_hold(uintptr_t control_block, bool is_main_thread);
void isolates_release(void);

// Has the isolate's thread finish binding its sampler, as soon as it runs JavaScript.
void isolates_request_binding(void *isolate);

// On the isolate's thread, before it is disposed of.
void isolates_note_disposal(void *isolate);

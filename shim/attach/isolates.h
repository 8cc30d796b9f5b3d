// Reaches the isolates of JavaScript threads that were running before the recording began.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// On the helper, once, before the rest.
void isolates_load(void);

// On the helper: the isolate of the thread with this control block, or NULL. It stays alive until
// disposal_allow(), which must follow in either case.
void *isolates_hold(uintptr_t control_block, bool is_main_thread);

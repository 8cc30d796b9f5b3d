// For `uvscope doctor`: tries each feature in this process, reports a gap for each that fails, and
// ends the process before any of the program's own code has run.
#pragma once

#include "patch/libuv_symbols.h"

// With the decoder open, once libuv is hooked. In Node the test then waits for V8 to be ready.
void self_test_prepare(struct libuv_symbols *symbols);

// Both return only if this is no such run, or the test is to come later.
void self_test_after_install(void);
void self_test_at_exit(void);

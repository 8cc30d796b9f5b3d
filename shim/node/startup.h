// Finds where Node's start-up ends: when the entry module's top-level code has run. For a Worker,
// and for some ES modules, that is inside the loop. It watches what V8 is asked to compile.
#pragma once

#include <stdbool.h>

// With the decoder open. Does nothing unless the process is Node.
void node_startup_install(void);

bool node_startup_is_hooked(void);

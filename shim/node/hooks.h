// Hooks the functions of V8 and Node that the shim must hear of.
#pragma once

#include <stdbool.h>

// With the decoder open. Does nothing unless the process is Node.
void node_hooks_install(void);

bool node_is_hooked(void);

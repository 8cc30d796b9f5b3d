// The threads that Node starts for itself, which collect garbage and compile.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// On the main thread, before it has run any script: all that exist now are Node's.
void runtime_threads_note(void);

bool runtime_threads_hold(pid_t tid);

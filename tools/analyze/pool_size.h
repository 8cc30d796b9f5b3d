// What a process wanted of its pool, as against the size that it has.
#pragma once

#include "analyze/process.h"

// What UV_THREADPOOL_SIZE last stood for; 0 if it was not set, or is not known.
unsigned process_asked_pool_size(const struct process *process);

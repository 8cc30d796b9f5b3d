// Says what a sleeping thread waits in, and for what. For the helper.
#pragma once

#include "stacks/proc_thread.h"

// Returns the call's name, or "". `subject` gets a path, a descriptor's file or a child's program:
// no other argument is ever read. `busy_ns` is how long the thread can have been at its task.
const char *system_call_describe(pid_t tid, const struct thread_sleep *sleep, uint64_t busy_ns,
                                 char *subject, size_t capacity);

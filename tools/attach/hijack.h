// Borrows one thread of the target for an instant, to run the stub.
#pragma once

#include "attach/target.h"

// Raises `*pause` to the longest stop of a thread, in nanoseconds. False after a message.
bool hijack_thread(const struct target *target, pid_t pid, uint64_t stub, double *pause);

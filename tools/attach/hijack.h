// Borrows one thread of the target for an instant, to run the stub.
#pragma once

#include "attach/target.h"

// Raises `*pause` to the longest stop of a thread, in nanoseconds. False after a message.
bool hijack_thread(const struct target *target, pid_t pid, uint64_t stub, double *pause);

// Only stops such a thread, and calls `visit` while it is stopped.
bool hijack_visit(const struct target *target, pid_t pid, void (*visit)(pid_t tid, void *context),
                  void *context, double *pause);

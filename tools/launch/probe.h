// Starts a command under the shim only for as long as it takes to hook its libuv.
#pragma once

#include "summary/summary.h"

// The summary of the first process in which the shim found libuv, or NULL. `*failed` is set, after
// a message, if the command could not be tried.
struct summary *probe_command(const char *path, char *const *command, bool *failed);

// Loads the shim into a running process. Its files travel in memory, so a container needs none.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// On success the process has a helper thread that waits for a request. `pause` is as for
// hijack_thread(). False after a message.
bool inject_shim(pid_t pid, double *pause);

// Learns whether a process's seccomp filters would kill it for a call that attaching makes.
#pragma once

#include <sys/types.h>

#include "host_calls.h"

// Why it is not safe to attach, and the fix, to be freed; or NULL, with `calls` filled. `libuv` is
// the file that holds it. This changes nothing in the process, but may stop one thread for
// `*pause`.
char *filters_obstacle(pid_t pid, const char *libuv, struct host_calls *calls, double *pause);

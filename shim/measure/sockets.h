// What network sockets a loop has. For its own thread.
#pragma once

#include <uv.h>

enum sockets { SOCKETS_NONE, SOCKETS_SOME, SOCKETS_MANY, SOCKETS_LISTENING };

// A pipe may be a child's, and counts only if it listens. Nor does a connection that is kept for
// later, which does not keep the loop alive.
enum sockets sockets_of(const uv_loop_t *uv);

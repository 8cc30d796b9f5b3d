// A shim that is loaded late stands in front of nothing, so the callers' slots are rewritten.
#pragma once

#include <stdbool.h>

#include "os/image.h"

// Sends the libc calls of libuv, of Node and of the program through the shim. It is safe while they
// run, and may be repeated. False unless all of libuv's poll calls now come to the shim.
bool redirect_imports(const struct image *libuv);

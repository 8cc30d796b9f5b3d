// Gets the shim into each copy of libuv in the process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "os/image.h"

// At load: a libuv that is linked in, statically or not.
void install_at_load(void);

// From epoll_create1 or kqueue, which a libuv calls before it has a loop that could run or take a
// job. That catches one that came by dlopen, with no hook on dlopen to upset the host's search
// paths.
void install_for_caller(uintptr_t return_address);

// True if its polls at least are seen from now on. If a running one is not, this is why.
bool install_in(const struct image *image);
extern const char install_no_safe_moment[];

// It imports what any build of libuv does, so that others that poll are passed over at once.
bool install_may_be_libuv(const struct image *image);

// True for code in a libuv that could not be patched, whose polls are all that can be seen.
bool install_is_unpatched_libuv(uintptr_t address);

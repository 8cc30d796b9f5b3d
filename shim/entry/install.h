// Gets the shim into each copy of libuv in the process.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// At load: a libuv that is linked in, statically or not.
void install_at_load(void);

// From epoll_create1 or kqueue, which a libuv calls before it has a loop that could run or take a
// job. That catches one that came by dlopen, with no hook on dlopen to upset the host's search
// paths.
void install_for_caller(uintptr_t return_address);

// On the helper, before each recording on demand. Returns why there can be none, or NULL.
const char *install_late(void);

// True for code in a libuv that could not be patched, whose polls are all that can be seen.
bool install_is_unpatched_libuv(uintptr_t address);

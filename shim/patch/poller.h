// How libuv's polling is recognized on this system.
#pragma once

#include "signatures.h"

// Functions that every build of libuv imports. The file that hooks them defines this.
extern const struct poller { const char *create, *wait, *also_imported; } poller;

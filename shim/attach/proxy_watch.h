// Watches, from the helper, the threads whose loops have only a proxy so far.
#pragma once

#include <stdint.h>

// Gives every thread a record, before any may take one up.
void proxy_watch_open(void);

// Returns how soon it must be called again.
uint64_t proxy_watch_look(void);

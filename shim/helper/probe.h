// For `uvscope doctor`: has the helper sample a thread whose true stack is known, and judges that.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "measure/thread.h"

#define PROBE_FUNCTION "uvscopeProbe"
enum { PROBE_LINE = 2 };

enum proof {
  PROOF_RUNNING = 1,
  PROOF_SLEEPING = 2,
  PROOF_NATIVE = 4,     // a stack held the return address
  PROOF_JAVASCRIPT = 8, // a running one began with PROBE_FUNCTION, at PROBE_LINE
};

// On the thread, from a function with that return address.
void probe_begin(struct thread *thread, const void *return_address);
bool probe_has(enum proof proof);

// On the helper, in place of the watchdog. Returns how soon it must be called again.
uint64_t probe_look(void);

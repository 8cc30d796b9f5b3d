// The shim's one thread. It watches for stalls and does all the writing, so no host thread does.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "events.h"

bool helper_start(void);

// On the helper: one recording, from beginning to end.
void helper_record(void);

// Has everything written now, and waits a bounded time for that.
void helper_flush(enum process_ending ending);

// After a last flush. False if the helper has not finished, as on a disk that hangs.
bool helper_join(void);

// In a forked child, which has no helper.
void helper_forget(void);

extern _Atomic bool helper_is_parked;
void helper_unpark(void);

// For a loop that starts to work: the helper sleeps long only while none does. Keeps errno.
static inline void helper_rouse(void) {
  if (__builtin_expect(atomic_load_explicit(&helper_is_parked, memory_order_relaxed), 0))
    helper_unpark();
}

// The helper sleeps long only while no loop works, so a loop that starts to work must wake it.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern _Atomic bool helper_is_parked;
void unpark_helper(void);

// Keeps errno.
static inline void rouse_helper(void) {
  if (__builtin_expect(atomic_load_explicit(&helper_is_parked, memory_order_relaxed), 0))
    unpark_helper();
}

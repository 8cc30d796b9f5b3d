// The cheapest trustworthy clock. Ticks are only ever subtracted; instants are monotonic ns.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "os/os.h"

#define MICROSECONDS(count) ((uint64_t)(count)*1000)
#define MILLISECONDS(count) ((uint64_t)(count)*1000000)

extern bool clock_counts_cycles;
extern _Atomic uint64_t clock_ns_per_tick; // with 32 binary places

static inline uint64_t clock_ticks(void) {
  if (__builtin_expect(!clock_counts_cycles, 0))
    return os_monotonic_ns();
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  uint64_t count;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#endif
}

// Never negative: two cores' readings can cross by a few cycles, and a suspend resets the counter.
static inline uint64_t clock_between(uint64_t earlier, uint64_t later) {
  return later > earlier ? later - earlier : 0;
}

static inline uint64_t clock_to_ns(uint64_t ticks) {
  uint64_t scale = atomic_load_explicit(&clock_ns_per_tick, memory_order_relaxed);
  return (uint64_t)((unsigned __int128)ticks * scale >> 32);
}

static inline uint64_t clock_from_ns(uint64_t nanoseconds) {
  return (uint64_t)(((unsigned __int128)nanoseconds << 32) / clock_ns_per_tick);
}

// The instant at which the clock read `ticks`.
static inline uint64_t clock_instant(uint64_t ticks) {
  uint64_t age = clock_to_ns(clock_between(ticks, clock_ticks()));
  return os_monotonic_ns() - age;
}

// The rate is measured from clock_start() to each clock_calibrate(), so other work can fill the
// time between them. One thread at a time may call these.
void clock_start(void);
void clock_calibrate(void);

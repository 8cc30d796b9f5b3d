#include "core/clock.h"

bool clock_counts_cycles;
_Atomic uint64_t clock_ns_per_tick = (uint64_t)1 << 32;

struct reading {
  uint64_t ticks;
  uint64_t ns;
};

static struct reading anchor;
static bool is_calibrated;

// The tightest of a few tries, since the thread may lose its CPU in the middle of one.
static struct reading read_both(void) {
  struct reading best = {0};
  uint64_t best_spread = UINT64_MAX;
  for (int i = 0; i < 4; i++) {
    uint64_t before = clock_ticks();
    uint64_t ns = os_monotonic_ns();
    uint64_t spread = clock_ticks() - before;
    if (spread < best_spread) {
      best_spread = spread;
      best = (struct reading){before + spread / 2, ns};
    }
  }
  return best;
}

void clock_start(void) {
  clock_counts_cycles = os_trusts_cycle_counter();
  anchor = read_both();
}

void clock_calibrate(void) {
  if (!clock_counts_cycles)
    return;
  struct reading now = read_both();
  while (!is_calibrated && now.ns - anchor.ns < MICROSECONDS(200))
    now = read_both();
  uint64_t rate =
      (uint64_t)(((unsigned __int128)(now.ns - anchor.ns) << 32) / (now.ticks - anchor.ticks + 1));
  // A rate that is far off means that the machine was suspended, and the anchor is no good.
  uint64_t known = clock_ns_per_tick;
  if (!is_calibrated || (rate > known - known / 512 && rate < known + known / 512))
    clock_ns_per_tick = rate;
  else
    anchor = now;
  is_calibrated = true;
}

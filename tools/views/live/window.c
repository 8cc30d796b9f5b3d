#include "views/live/window.h"

#include "summary/measures.h"

static uint64_t number_at(const struct window *window, uint64_t instant) {
  return instant / (uint64_t)(window->length / (WINDOW_SLICES - 1));
}

struct slice *window_slice(struct window *window, uint64_t now) {
  uint64_t number = number_at(window, now);
  struct slice *slice = &window->slices[number % WINDOW_SLICES];
  if (slice->number != number)
    slice_clear(slice);
  slice->number = number;
  return slice;
}

struct slice window_total(const struct window *window, uint64_t now) {
  struct slice total = {.number = number_at(window, now)};
  for (const struct slice *slice = window->slices; slice < window->slices + WINDOW_SLICES;
       slice++) {
    if (total.number - slice->number >= WINDOW_SLICES)
      continue;
    activity_merge(&total.activity, &slice->activity);
    distribution_merge(&total.waits, &slice->waits);
    total.max_depth = MAX(total.max_depth, slice->max_depth);
  }
  return total;
}

void slice_clear(struct slice *slice) {
  activity_clear(&slice->activity);
  distribution_clear(&slice->waits);
  slice->max_depth = 0;
}

void window_clear(struct window *window) {
  for (size_t i = 0; i < WINDOW_SLICES; i++)
    slice_clear(&window->slices[i]);
}

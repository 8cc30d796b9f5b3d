// What happened lately: a ring of slices of time, the oldest of which gives way to the newest.
#pragma once

#include "analyze/model.h"

enum { WINDOW_SLICES = 11 }; // ten whole ones, and the one that is filling

struct slice {
  uint64_t number;
  struct activity activity;  // of a loop
  struct distribution waits; // of a pool
  unsigned max_depth;
};

struct window {
  double length;
  struct slice slices[WINDOW_SLICES];
};

// The slice to which what happens at `now` is added.
struct slice *window_slice(struct window *window, uint64_t now);
// The last `length` before `now`, and up to a tenth more, as one. Clear it afterwards.
struct slice window_total(const struct window *window, uint64_t now);

void slice_clear(struct slice *slice);
void window_clear(struct window *window);

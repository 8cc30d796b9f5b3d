// Numbers that one host thread only ever adds to, and that the helper reads as they grow. They
// cost no more than plain variables, and need neither a lock nor a reset.
#pragma once

#include <stdatomic.h>

#include "buckets.h"

#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define POKE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define BUMP(variable, amount) POKE(variable, PEEK(variable) + (amount))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

struct histogram {
  _Atomic uint64_t max; // the helper takes it, leaving 0
  _Atomic unsigned top; // the highest bucket ever used, so that the pages above it stay untouched
  _Atomic uint32_t counts[BUCKET_COUNT];
  uint32_t reported[BUCKET_COUNT]; // the helper's
};

static inline void histogram_add(struct histogram *histogram, uint64_t value) {
  unsigned bucket = bucket_of(value);
  if (UNLIKELY(value > PEEK(histogram->max))) {
    POKE(histogram->max, value);
    if (bucket > PEEK(histogram->top))
      POKE(histogram->top, bucket);
  }
  BUMP(histogram->counts[bucket], 1);
}

// On the helper: what was added since the last call. The bytes lie in `writer`.
static inline struct bytes histogram_take(struct histogram *histogram,
                                          struct bucket_writer *writer) {
  bucket_writer_start(writer, atomic_exchange_explicit(&histogram->max, 0, memory_order_relaxed));
  for (unsigned i = 0, top = PEEK(histogram->top); i <= top; i++) {
    uint32_t count = PEEK(histogram->counts[i]);
    if (count == histogram->reported[i])
      continue;
    bucket_writer_add(writer, i, (uint32_t)(count - histogram->reported[i]));
    histogram->reported[i] = count;
  }
  return bucket_writer_bytes(writer);
}

// On the helper: how far a counter has grown since `*reported`, which then catches up.
static inline uint64_t counter_take(uint64_t value, uint64_t *reported) {
  uint64_t growth = value > *reported ? value - *reported : 0;
  *reported += growth;
  return growth;
}

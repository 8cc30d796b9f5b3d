// The histogram that summaries carry: 32 buckets to each power of two, so that a bucket's middle
// is within 1.6% of anything in it. Values under 64 are exact.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "events.h"

enum {
  BUCKET_BITS = 5,
  BUCKET_RANGE_BITS = 45, // 9.7 hours in nanoseconds; the last bucket takes the rest
  BUCKET_COUNT = (BUCKET_RANGE_BITS - BUCKET_BITS + 1) << BUCKET_BITS,
  BUCKETS_ENCODED_MAX = 10 + BUCKET_COUNT * 9,
};

#define BUCKET_COUNT_MAX (((uint64_t)1 << 49) - 1)

static inline unsigned bucket_of(uint64_t value) {
  unsigned shift = 63 - BUCKET_BITS - __builtin_clzll(value | (1U << BUCKET_BITS));
  uint64_t index = ((uint64_t)shift << BUCKET_BITS) + (value >> shift);
  return index < BUCKET_COUNT ? (unsigned)index : BUCKET_COUNT - 1;
}

// The least value in a bucket.
static inline uint64_t bucket_floor(unsigned index) {
  unsigned shift = index >> BUCKET_BITS ? (index >> BUCKET_BITS) - 1 : 0;
  return (uint64_t)(index - (shift << BUCKET_BITS)) << shift;
}

static inline uint64_t bucket_middle(unsigned index) {
  return (bucket_floor(index) + bucket_floor(index + 1)) / 2;
}

// On the wire: the largest value, then for each bucket in use its distance from the previous one
// and its count, all as LEB128. An empty histogram is no bytes.
struct bucket_writer {
  uint8_t data[BUCKETS_ENCODED_MAX];
  uint16_t size;
  uint16_t previous;
};

void bucket_writer_start(struct bucket_writer *writer, uint64_t max);
// Indices must ascend, and counts be at most BUCKET_COUNT_MAX.
void bucket_writer_add(struct bucket_writer *writer, unsigned index, uint64_t count);
struct bytes bucket_writer_bytes(const struct bucket_writer *writer);

struct bucket_reader {
  struct bytes rest;
  uint64_t max;
  unsigned index;
  uint64_t count;
};

struct bucket_reader bucket_reader_start(struct bytes encoded);
// Steps to the next bucket. False at the end, or at the first malformed byte.
bool bucket_reader_next(struct bucket_reader *reader);

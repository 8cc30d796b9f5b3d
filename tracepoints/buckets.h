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
  BUCKETS_ENCODED_MAX = 32 + BUCKET_COUNT * 102 / 8,
};

_Static_assert(3 * BUCKETS_ENCODED_MAX + 256 <= RECORD_MAX, "a summary has three histograms");

// Of a count, and of the largest value: 6.5 days in nanoseconds.
#define BUCKET_NUMBER_MAX (((uint64_t)1 << 49) - 1)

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

// On the wire: the largest value plus one, then for each bucket in use its distance from the
// previous one and its count, as a stream of bits. Most take 2 to 8. An empty histogram is no
// bytes.
struct bucket_writer {
  uint8_t data[BUCKETS_ENCODED_MAX];
  size_t bits;
  unsigned next_index;
  uint64_t count; // the last
};

void bucket_writer_start(struct bucket_writer *writer, uint64_t max);
// Indices must ascend.
void bucket_writer_add(struct bucket_writer *writer, unsigned index, uint64_t count);
struct bytes bucket_writer_bytes(const struct bucket_writer *writer);

struct bucket_reader {
  struct bytes encoded;
  size_t bits;
  unsigned next_index;
  uint64_t max;
  unsigned index;
  uint64_t count;
};

struct bucket_reader bucket_reader_start(struct bytes encoded);
// Steps to the next bucket. False at the end, or at the first malformed number.
bool bucket_reader_next(struct bucket_reader *reader);

// Many histograms as one. All zeros is empty.
struct bucket_sum {
  uint64_t max;
  unsigned end; // past the highest bucket in use
  uint64_t counts[BUCKET_COUNT];
};

void bucket_sum_add_value(struct bucket_sum *sum, uint64_t value);
void bucket_sum_add(struct bucket_sum *sum, struct bytes encoded);
struct bytes bucket_sum_encode(const struct bucket_sum *sum, struct bucket_writer *writer);

#include "buckets.h"

#include <string.h>

// At most 56 at a time. The byte in use is always cleared beyond the last bit.
static void put_bits(struct bucket_writer *writer, uint64_t value, unsigned count) {
  uint8_t *out = writer->data + writer->bits / 8;
  uint64_t word = *out | value << writer->bits % 8;
  memcpy(out, &word, sizeof word);
  writer->bits += count;
}

// Elias's gamma code: N zeros and a one, then the N bits that follow the value's highest.
static void put(struct bucket_writer *writer, uint64_t value) {
  unsigned width = 63 - __builtin_clzll(value);
  put_bits(writer, (uint64_t)1 << width, width + 1);
  put_bits(writer, value ^ (uint64_t)1 << width, width);
}

// A count is mostly near the one before it, so their difference is written: its high part as a
// number, and then these many bits as they are.
static unsigned plain_bits(uint64_t previous) {
  return previous ? (64 - __builtin_clzll(previous)) * 2 / 3 : 0;
}

// The differences 0, -1, 1, -2… in turn. From twice `previous` on, no negative ones are left.
static uint64_t fold(uint64_t count, uint64_t previous) {
  return count >= 2 * previous ? count - 1
         : count >= previous   ? 2 * (count - previous)
                               : 2 * (previous - count) - 1;
}

static uint64_t unfold(uint64_t folded, uint64_t previous) {
  return folded + 1 >= 2 * previous ? folded + 1
         : folded % 2               ? previous - (folded + 1) / 2
                                    : previous + folded / 2;
}

void bucket_writer_start(struct bucket_writer *writer, uint64_t max) {
  writer->data[0] = 0;
  writer->bits = 0;
  writer->next_index = 0;
  writer->count = 0;
  put(writer, (max < BUCKET_NUMBER_MAX ? max : BUCKET_NUMBER_MAX - 1) + 1);
}

void bucket_writer_add(struct bucket_writer *writer, unsigned index, uint64_t count) {
  if (!count)
    return;
  put(writer, index - writer->next_index + 1);
  count = count < BUCKET_NUMBER_MAX ? count : BUCKET_NUMBER_MAX;
  uint64_t folded = fold(count, writer->count);
  unsigned plain = plain_bits(writer->count);
  put(writer, (folded >> plain) + 1);
  put_bits(writer, folded & (((uint64_t)1 << plain) - 1), plain);
  writer->count = count;
  writer->next_index = index + 1;
}

struct bytes bucket_writer_bytes(const struct bucket_writer *writer) {
  bool is_empty = writer->bits == 1;
  return (struct bytes){writer->data, is_empty ? 0 : (uint16_t)((writer->bits + 7) / 8)};
}

// The next 57 bits or more, with zeros past the end.
static inline uint64_t peek(const struct bucket_reader *reader) {
  size_t at = reader->bits / 8;
  uint64_t word = 0;
  if (at + sizeof word <= reader->encoded.size)
    memcpy(&word, reader->encoded.data + at, sizeof word);
  else // a memcpy of unknown length would be a call, and most histograms are this short
    for (size_t i = reader->encoded.size; i > at; i--)
      word = word << 8 | reader->encoded.data[i - 1];
  return word >> reader->bits % 8;
}

static inline uint64_t take_bits(struct bucket_reader *reader, unsigned count) {
  uint64_t value = peek(reader) & (((uint64_t)1 << count) - 1);
  reader->bits += count;
  return value;
}

// 0 if no number is left.
__attribute__((always_inline)) static inline uint64_t take(struct bucket_reader *reader) {
  uint64_t prefix = peek(reader) & (2 * BUCKET_NUMBER_MAX + 1);
  if (!prefix)
    return 0;
  unsigned width = __builtin_ctzll(prefix);
  reader->bits += width + 1;
  return (uint64_t)1 << width | take_bits(reader, width);
}

static bool has_overrun(const struct bucket_reader *reader) {
  return reader->bits > (size_t)reader->encoded.size * 8;
}

struct bucket_reader bucket_reader_start(struct bytes encoded) {
  struct bucket_reader reader = {.encoded = encoded};
  uint64_t first = take(&reader);
  reader.max = first && !has_overrun(&reader) ? first - 1 : 0;
  return reader;
}

bool bucket_reader_next(struct bucket_reader *reader) {
  uint64_t step = take(reader);
  uint64_t high = take(reader);
  unsigned plain = plain_bits(reader->count);
  uint64_t count = unfold((high - 1) << plain | take_bits(reader, plain), reader->count);
  if (!step || !high || has_overrun(reader) || count - 1 >= BUCKET_NUMBER_MAX ||
      step > BUCKET_COUNT - reader->next_index)
    return false;
  reader->next_index += step;
  reader->index = reader->next_index - 1;
  reader->count = count;
  return true;
}

static void add_count(struct bucket_sum *sum, unsigned index, uint64_t count) {
  sum->counts[index] += count;
  sum->end = index < sum->end ? sum->end : index + 1;
}

void bucket_sum_add_value(struct bucket_sum *sum, uint64_t value) {
  sum->max = value > sum->max ? value : sum->max;
  add_count(sum, bucket_of(value), 1);
}

void bucket_sum_add(struct bucket_sum *sum, struct bytes encoded) {
  struct bucket_reader reader = bucket_reader_start(encoded);
  sum->max = reader.max > sum->max ? reader.max : sum->max;
  while (bucket_reader_next(&reader))
    add_count(sum, reader.index, reader.count);
}

struct bytes bucket_sum_encode(const struct bucket_sum *sum, struct bucket_writer *writer) {
  bucket_writer_start(writer, sum->max);
  for (unsigned i = 0; i < sum->end; i++)
    bucket_writer_add(writer, i, sum->counts[i]);
  return bucket_writer_bytes(writer);
}

#include "buckets.h"

static void put(struct bucket_writer *writer, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    writer->data[writer->size++] = (uint8_t)(value | 0x80);
  writer->data[writer->size++] = (uint8_t)value;
}

void bucket_writer_start(struct bucket_writer *writer, uint64_t max) {
  writer->size = 0;
  writer->previous = 0;
  put(writer, max);
}

void bucket_writer_add(struct bucket_writer *writer, unsigned index, uint64_t count) {
  put(writer, index - writer->previous);
  put(writer, count);
  writer->previous = (uint16_t)index;
}

struct bytes bucket_writer_bytes(const struct bucket_writer *writer) {
  bool empty = writer->size == 1 && writer->data[0] == 0;
  return (struct bytes){writer->data, empty ? 0 : writer->size};
}

static bool take(struct bytes *in, uint64_t *value) {
  *value = 0;
  for (unsigned shift = 0; in->size && shift < 64; shift += 7) {
    uint8_t byte = *in->data++;
    in->size--;
    *value |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return true;
  }
  return false;
}

struct bucket_reader bucket_reader_start(struct bytes encoded) {
  struct bucket_reader reader = {.rest = encoded};
  if (!take(&reader.rest, &reader.max))
    reader.max = 0;
  return reader;
}

bool bucket_reader_next(struct bucket_reader *reader) {
  uint64_t step;
  uint64_t count;
  if (!take(&reader->rest, &step) || !take(&reader->rest, &count) ||
      step >= BUCKET_COUNT - reader->index || count > BUCKET_COUNT_MAX)
    return false;
  reader->index += step;
  reader->count = count;
  return true;
}

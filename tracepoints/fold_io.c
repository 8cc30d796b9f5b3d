#include "fold_io.h"

#include <sys/stat.h>
#include <unistd.h>

#include "sparse.h"

// Far more than the writer puts in a file that it may fold.
enum { FILE_MAX = 64 << 20, ITEM_MAX = 256 };

static bool size_of(int fd, size_t *size) {
  struct stat status;
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > FILE_MAX)
    return false;
  *size = status.st_size;
  return true;
}

// Not mapped, since the host would die of SIGBUS if someone then cut the file short.
static bool copy_packets(int fd, uint8_t *data, size_t size) {
  if (size && pread(fd, data, size, 0) != (ssize_t)size)
    return false;
  struct packet_header header;
  for (size_t at = 0; at < size; at += header.packet_bits / 8)
    if (packet_judge(data + at, size - at, &header) != PACKET_WHOLE)
      return false;
  return true;
}

bool fold_input_read(struct fold_input *input, int first, int second) {
  *input = (struct fold_input){0};
  size_t size;
  if ((first >= 0 && !size_of(first, &input->second)) || !size_of(second, &size))
    return false;
  input->size = input->second + size;
  input->data = sparse_map(input->size + 1);
  return input->data && copy_packets(first, input->data, input->second) &&
         copy_packets(second, input->data + input->second, size);
}

void fold_input_free(struct fold_input *input) {
  if (input->data)
    munmap(input->data, input->size + 1);
}

struct fold_cursor fold_start(const struct fold_input *input, size_t offset) {
  return (struct fold_cursor){.next_packet = input->data + offset,
                              .end = input->data + input->size};
}

bool fold_next(struct fold_cursor *cursor, uint32_t wanted, struct event *event) {
  for (struct record_cursor *records = &cursor->records;;) {
    while (record_next(records))
      if (records->header.id < EVENT_COUNT && wanted >> records->header.id & 1 &&
          record_decode(records, event))
        return true;
    if (cursor->next_packet >= cursor->end)
      return false;
    struct packet_header header;
    memcpy(&header, cursor->next_packet, sizeof header);
    *records = packet_records(cursor->next_packet, &header);
    cursor->next_packet += header.packet_bits / 8;
  }
}

struct event fold_event(const uint8_t *record) {
  struct record_header header;
  struct event event;
  memcpy(&header, record, sizeof header);
  event_decode(&event, header.id, record + sizeof header, header.size - sizeof header);
  return event;
}

void fold_put(struct fold_output *output, enum event_id id, const void *fields) {
  static uint8_t record[RECORD_MAX];
  event_encode(record, id, output->timestamp, fields);
  output->put(output->context, record);
}

static uint64_t key_of(const void *item) {
  return *(const uint64_t *)item;
}

// Shell's sort.
void fold_sort(void *items, size_t count, size_t size) {
  uint64_t held[ITEM_MAX / sizeof(uint64_t)];
  size_t gap = 1;
  while (gap < count / 9)
    gap = 3 * gap + 1;
  for (; gap && size <= sizeof held; gap /= 3) {
    size_t step = gap * size;
    for (uint8_t *first = items, *item = first + step; item < first + count * size; item += size) {
      if (key_of(item - step) <= key_of(item))
        continue;
      uint8_t *place = item;
      memcpy(held, item, size);
      for (; place >= first + step && key_of(place - step) > key_of(held); place -= step)
        memcpy(place, place - step, size);
      memcpy(place, held, size);
    }
  }
}

uint64_t fold_mix_bytes(uint64_t hash, const void *data, size_t size) {
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, (const uint8_t *)data + at, fold_least(sizeof word, size - at));
    hash = fold_mix(hash, word);
  }
  return fold_mix(hash, size);
}

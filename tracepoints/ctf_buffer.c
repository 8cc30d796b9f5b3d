#include "ctf_buffer.h"

enum { HEADER = sizeof(struct packet_header) };

_Static_assert(CTF_PAGE + RECORD_MAX + 2 * HEADER <= PACKET_MAX, "any record fits an empty buffer");

static size_t left_in_page(const struct packet_buffer *buffer) {
  return -(buffer->offset + buffer->size) % CTF_PAGE;
}

static bool is_open(const struct packet_buffer *buffer) {
  return buffer->open_packet < buffer->size;
}

static void open_packet(struct packet_buffer *buffer) {
  buffer->size += HEADER;
  buffer->first_timestamp = buffer->last_timestamp;
}

static void close_packet(struct packet_buffer *buffer, size_t padding) {
  size_t content = buffer->size - buffer->open_packet;
  memset(buffer->data + buffer->size, 0, padding);
  packet_seal(buffer->data + buffer->open_packet,
              (struct packet_header){.timestamp_begin = buffer->first_timestamp,
                                     .timestamp_end = buffer->last_timestamp,
                                     .content_bits = (uint32_t)content * 8,
                                     .packet_bits = (uint32_t)(content + padding) * 8,
                                     .offset = buffer->offset + buffer->open_packet});
  buffer->open_packet = buffer->size += padding;
}

bool packet_buffer_has_room(const struct packet_buffer *buffer, const uint8_t *record) {
  struct record_header header;
  memcpy(&header, record, sizeof header);
  return buffer->size + CTF_PAGE + header.size + (size_t)2 * HEADER <= PACKET_MAX;
}

void packet_buffer_add(struct packet_buffer *buffer, const uint8_t *record) {
  struct record_header header;
  memcpy(&header, record, sizeof header);
  size_t left = left_in_page(buffer);
  if (is_open(buffer) ? header.size > left : left && (size_t)HEADER + header.size > left) {
    if (!is_open(buffer))
      open_packet(buffer);
    close_packet(buffer, left_in_page(buffer));
  }
  if (header.timestamp < buffer->last_timestamp)
    header.timestamp = buffer->last_timestamp;
  buffer->last_timestamp = header.timestamp;
  if (!is_open(buffer))
    open_packet(buffer);
  memcpy(buffer->data + buffer->size, record, header.size);
  memcpy(buffer->data + buffer->size, &header, sizeof header);
  buffer->size += header.size;
  buffer->record_count++;
}

void packet_buffer_each(const struct packet_buffer *buffer, size_t skipped,
                        void (*visit)(void *context, const uint8_t *record), void *context) {
  for (size_t at = 0, index = 0; at < buffer->size;) {
    struct packet_header header = {.content_bits = (uint32_t)(buffer->size - at) * 8};
    header.packet_bits = header.content_bits;
    if (at < buffer->open_packet)
      memcpy(&header, buffer->data + at, sizeof header);
    for (struct record_cursor next = packet_records(buffer->data + at, &header);
         record_next(&next);)
      if (index++ >= skipped)
        visit(context, next.payload - sizeof next.header);
    at += header.packet_bits / 8;
  }
}

// What is left of the page must hold the header of the next packet.
void packet_buffer_finish(struct packet_buffer *buffer) {
  size_t left = left_in_page(buffer);
  if (is_open(buffer))
    close_packet(buffer, left < HEADER ? left : 0);
}

void packet_buffer_clear(struct packet_buffer *buffer) {
  buffer->size = buffer->record_count = buffer->open_packet = 0;
}

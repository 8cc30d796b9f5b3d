#include "ctf_layout.h"

// Fletcher's sum over 64-bit words: it finds damage at memory speed, and proves nothing more.
uint64_t packet_checksum(const uint8_t *records, size_t size) {
  uint64_t sum = size;
  uint64_t weighted = 0;
  size_t at = 0;
  for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
    memcpy(&word, records + at, sizeof word);
    sum += word;
    weighted += sum;
  }
  for (; at < size; at++) {
    sum += records[at];
    weighted += sum;
  }
  return sum ^ (weighted << 31 | weighted >> 33);
}

enum packet_verdict packet_judge(const uint8_t *data, size_t available,
                                 struct packet_header *header) {
  if (available < sizeof *header)
    return PACKET_CUT;
  memcpy(header, data, sizeof *header);
  uint64_t size = header->packet_bits / 8;
  if (header->magic != CTF_MAGIC || header->format > TRACE_FORMAT ||
      header->content_bits != header->packet_bits || size < sizeof *header || size > PACKET_MAX)
    return PACKET_BAD;
  if (size > available)
    return PACKET_CUT;
  return packet_checksum(data + sizeof *header, size - sizeof *header) == header->checksum
             ? PACKET_WHOLE
             : PACKET_BAD;
}

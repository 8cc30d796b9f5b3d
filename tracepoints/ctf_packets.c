#include "ctf_layout.h"

// Fletcher's sum over 64-bit words: it finds damage at memory speed, and proves nothing more.
static uint64_t checksum_of(const uint8_t *packet, size_t size) {
  uint64_t sum = size;
  uint64_t weighted = 0;
  size_t at = offsetof(struct packet_header, timestamp_begin);
  for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
    memcpy(&word, packet + at, sizeof word);
    sum += word;
    weighted += sum;
  }
  for (; at < size; at++) {
    sum += packet[at];
    weighted += sum;
  }
  return sum ^ (weighted << 31 | weighted >> 33);
}

void packet_seal(uint8_t *packet, struct packet_header header) {
  header.magic = CTF_MAGIC;
  header.format = TRACE_FORMAT;
  memcpy(packet, &header, sizeof header);
  header.checksum = checksum_of(packet, header.packet_bits / 8);
  memcpy(packet, &header, sizeof header);
}

enum packet_verdict packet_judge(const uint8_t *data, size_t available,
                                 struct packet_header *header) {
  if (available < sizeof *header)
    return PACKET_CUT;
  memcpy(header, data, sizeof *header);
  uint64_t size = header->packet_bits / 8;
  if (header->magic != CTF_MAGIC || header->format > TRACE_FORMAT ||
      header->content_bits > header->packet_bits || header->content_bits / 8 < sizeof *header ||
      size > PACKET_MAX)
    return PACKET_BAD;
  if (size > available)
    return PACKET_CUT;
  return checksum_of(data, size) == header->checksum ? PACKET_WHOLE : PACKET_BAD;
}

// The files and packets of the built-in CTF 1.8 trace of one process.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define CTF_METADATA_FILE "metadata"
#define CTF_EVENTS_FILE "events"
#define CTF_DETAIL_PREFIX "detail_"
#define CTF_FORMAT_KEY "uvscope_format"
#define CTF_MAGIC 0xC1FC1FC1U

enum { PACKET_MAX = 65536 };

struct packet_header {
  uint32_t magic;
  uint32_t format;
  uint64_t timestamp_begin;
  uint64_t timestamp_end;
  uint64_t content_bits;
  uint64_t packet_bits;
  uint64_t checksum; // of the records
};

// Fletcher's sum over 64-bit words: it finds damage at memory speed, and proves nothing more.
static inline uint64_t packet_checksum(const uint8_t *records, size_t size) {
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

// Lays records out as packets, ready for one write.
//
// SIGKILL can end a write at any page of the file, and other CTF readers refuse half a packet. So a
// packet ends wherever a page does, unless one record is longer than a page.
#pragma once

#include "ctf_layout.h"

enum { CTF_PAGE = 4096 };

// All zeros up to `data` is an empty buffer for an empty file.
struct packet_buffer {
  uint64_t offset; // in the file, of `data`
  size_t size;
  size_t record_count;
  size_t open_packet;       // where the last packet starts; `size` if it is closed
  uint64_t first_timestamp; // of that packet
  uint64_t last_timestamp;
  uint8_t data[PACKET_MAX];
};

bool packet_buffer_has_room(const struct packet_buffer *buffer, const uint8_t *record);
// A timestamp that would run backwards is raised, as CTF demands.
void packet_buffer_add(struct packet_buffer *buffer, const uint8_t *record);
// Calls `visit` with each record but the first `skipped`.
void packet_buffer_each(const struct packet_buffer *buffer, size_t skipped,
                        void (*visit)(void *context, const uint8_t *record), void *context);
// After this, `data` is whole packets.
void packet_buffer_finish(struct packet_buffer *buffer);
void packet_buffer_clear(struct packet_buffer *buffer);

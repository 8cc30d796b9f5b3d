// Encoded records on their way from one thread to the helper. A full ring drops and counts.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "events.h"
#include "os/os.h"

// A record never wraps: one that starts near the end runs on into slack kept behind it.
struct ring {
  uint8_t *data;
  uint64_t capacity; // a power of two
  _Atomic uint64_t head;
  _Atomic uint64_t lost;
  _Alignas(64) _Atomic uint64_t tail;
};

static inline bool ring_init(struct ring *ring, size_t capacity) {
  *ring = (struct ring){.data = os_pages_alloc(capacity + RECORD_MAX), .capacity = capacity};
  return ring->data != NULL;
}

static inline void ring_free(struct ring *ring) {
  os_pages_free(ring->data, ring->capacity + RECORD_MAX);
}

static inline uint64_t ring_used(const struct ring *ring) {
  return ring->head - ring->tail;
}

static inline void ring_put(struct ring *ring, enum event_id id, uint64_t timestamp,
                            const void *fields) {
  uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
  if (head - ring->tail + RECORD_MAX > ring->capacity) {
    ring->lost++;
    return;
  }
  head += event_encode(ring->data + (head & (ring->capacity - 1)), id, timestamp, fields);
  atomic_store_explicit(&ring->head, head, memory_order_release);
}

// The record at `position`, which must lie between the tail and the head.
static inline const uint8_t *ring_at(const struct ring *ring, uint64_t position,
                                     struct record_header *header) {
  const uint8_t *record = ring->data + (position & (ring->capacity - 1));
  memcpy(header, record, sizeof *header);
  return record;
}

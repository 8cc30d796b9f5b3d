// What folding reads and writes. It runs on the shim's thread, so it maps its memory.
#pragma once

#include "ctf_layout.h"

// Copies of two files, one after the other. Events that are read from it point into it.
struct fold_input {
  uint8_t *data;
  size_t size;
  size_t second; // where the second file starts
};

// The first may be -1. False unless both are whole packets. Free it either way.
bool fold_input_read(struct fold_input *input, int first, int second);
void fold_input_free(struct fold_input *input);

struct fold_cursor {
  const uint8_t *next_packet, *end;
  struct record_cursor records;
};

struct fold_cursor fold_start(const struct fold_input *input, size_t offset);
// Steps to the next event among the EVENT_BITs of `wanted`.
bool fold_next(struct fold_cursor *cursor, uint32_t wanted, struct event *event);

static inline const uint8_t *fold_record(const struct fold_cursor *cursor) {
  return cursor->records.payload - sizeof(struct record_header);
}

// Of a record that fold_next has passed.
struct event fold_event(const uint8_t *record);

struct fold_output {
  void (*put)(void *context, const uint8_t *record);
  void *context;
  uint64_t timestamp;
};

void fold_put(struct fold_output *output, enum event_id id, const void *fields);

// By the uint64_t that each item starts with. libc's qsort may call malloc.
void fold_sort(void *items, size_t count, size_t size);

static inline uint64_t fold_mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}

uint64_t fold_mix_bytes(uint64_t hash, const void *data, size_t size);

static inline uint64_t fold_mix_text(uint64_t hash, const char *text) {
  return fold_mix_bytes(hash, text, text ? strlen(text) : 0);
}

static inline uint64_t fold_least(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

static inline uint64_t fold_most(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

// 0 if `end` comes first.
static inline uint64_t fold_between(uint64_t begin, uint64_t end) {
  return end > begin ? end - begin : 0;
}

// The schema as C: a struct and a field table for each event, and their encoding.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "schema.h"

struct bytes {
  const uint8_t *data;
  uint16_t size;
};

#define MEMBER_u8(name) uint8_t name;
#define MEMBER_u16(name) uint16_t name;
#define MEMBER_u32(name) uint32_t name;
#define MEMBER_u64(name) uint64_t name;
#define MEMBER_i32(name) int32_t name;
#define MEMBER_i64(name) int64_t name;
#define MEMBER_text(name) const char *name;
#define MEMBER_bytes(name) struct bytes name;
#define MEMBER_phases(name) uint64_t name[PHASE_COUNT];
#define MEMBER(event, type, name) MEMBER_##type(name)
#define EVENT_STRUCT(name)                                                                         \
  struct name##_event {                                                                            \
    FIELDS_##name(MEMBER, name)                                                                    \
  };
TRACE_EVENTS(EVENT_STRUCT)

#define EVENT_ID(name) EVENT_##name,
enum event_id { TRACE_EVENTS(EVENT_ID) EVENT_COUNT };

#define EVENT_BIT(name) (1U << EVENT_##name)
_Static_assert(EVENT_COUNT <= 32, "a set of events is a uint32_t");

#define EVENT_VARIANT(name) struct name##_event name;
struct event {
  enum event_id id;
  union {
    TRACE_EVENTS(EVENT_VARIANT)
  } as;
};

enum field_type {
  FIELD_u8,
  FIELD_u16,
  FIELD_u32,
  FIELD_u64,
  FIELD_i32,
  FIELD_i64,
  FIELD_phases,
  FIELD_text,
  FIELD_bytes,
};

struct field {
  const char *name;
  enum field_type type;
  uint16_t offset; // in the event's struct
  uint16_t size;
};

struct event_class {
  const char *name;
  const struct field *fields;
  size_t field_count;
};

extern const struct event_class event_classes[EVENT_COUNT];

static inline uint64_t span_length(const uint64_t phases[PHASE_COUNT]) {
  uint64_t length = 0;
  for (int i = 0; i < PHASE_COUNT; i++)
    length += phases[i];
  return length;
}

// The phase that most of a span went to.
static inline enum phase span_main_phase(const uint64_t phases[PHASE_COUNT]) {
  enum phase main_phase = 0;
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
    main_phase = phases[phase] > phases[main_phase] ? phase : main_phase;
  return main_phase;
}

struct __attribute__((packed)) record_header {
  uint16_t id;
  uint64_t timestamp;
  uint16_t size; // of the whole record, so that a reader can step over it
};

enum { TEXT_MAX = 1023, RECORD_MAX = 53248 };

// Writes a record of at most RECORD_MAX bytes and returns its size. Text is cut at TEXT_MAX.
size_t event_encode(uint8_t *out, enum event_id id, uint64_t timestamp, const void *fields);

// The event's text and bytes point into `payload`. False if a field runs past its end.
bool event_decode(struct event *event, enum event_id id, const uint8_t *payload, size_t size);

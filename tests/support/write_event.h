// For tests that write a trace by hand.
#pragma once

#include "ctf_writer.h"

static inline void append_event(struct ctf_writer *writer, struct ctf_stream *stream, uint64_t now,
                                enum event_id id, const void *fields) {
  static uint8_t record[RECORD_MAX];
  event_encode(record, id, now, fields);
  ctf_writer_append(writer, stream, record);
}

#define APPEND_EVENT(writer, stream, now, name, ...)                                               \
  append_event(&(writer), &(writer).stream, now, EVENT_##name, &(struct name##_event){__VA_ARGS__})

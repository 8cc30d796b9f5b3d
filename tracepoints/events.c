#include "events.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they are");

#define FIELD_ROW(event, type, name)                                                               \
  {#name, FIELD_##type, offsetof(struct event##_event, name),                                      \
   sizeof(((struct event##_event *)0)->name)},
#define FIELD_TABLE(name)                                                                          \
  static const struct field name##_fields[] = {FIELDS_##name(FIELD_ROW, name)};
TRACE_EVENTS(FIELD_TABLE)

#define CLASS_ROW(name) {#name, name##_fields, sizeof name##_fields / sizeof(struct field)},
const struct event_class event_classes[EVENT_COUNT] = {TRACE_EVENTS(CLASS_ROW)};

static uint8_t *append(uint8_t *out, const void *data, size_t size) {
  if (size)
    memcpy(out, data, size);
  return out + size;
}

static uint8_t *encode_field(uint8_t *out, const struct field *field, const void *member) {
  if (field->type == FIELD_text) {
    const char *text = *(const char *const *)member;
    out = append(out, text, text ? strnlen(text, TEXT_MAX) : 0);
    return append(out, "", 1);
  }
  if (field->type == FIELD_bytes) {
    const struct bytes *bytes = member;
    return append(append(out, &bytes->size, sizeof bytes->size), bytes->data, bytes->size);
  }
  return append(out, member, field->size);
}

size_t event_encode(uint8_t *out, enum event_id id, uint64_t timestamp, const void *fields) {
  const struct event_class *class = &event_classes[id];
  uint8_t *end = out + sizeof(struct record_header);
  for (size_t i = 0; i < class->field_count; i++)
    end = encode_field(end, &class->fields[i], (const char *)fields + class->fields[i].offset);
  struct record_header header = {id, timestamp, (uint16_t)(end - out)};
  memcpy(out, &header, sizeof header);
  return header.size;
}

// Returns the bytes used, or 0 if the field does not fit in `size`.
static size_t decode_field(void *member, const struct field *field, const uint8_t *in,
                           size_t size) {
  if (field->type == FIELD_text) {
    const uint8_t *end = memchr(in, '\0', size);
    *(const char **)member = (const char *)in;
    return end ? (size_t)(end - in) + 1 : 0;
  }
  if (field->type == FIELD_bytes) {
    struct bytes *bytes = member;
    if (size < sizeof bytes->size)
      return 0;
    memcpy(&bytes->size, in, sizeof bytes->size);
    bytes->data = in + sizeof bytes->size;
    return sizeof bytes->size + bytes->size <= size ? sizeof bytes->size + bytes->size : 0;
  }
  if (size < field->size)
    return 0;
  memcpy(member, in, field->size);
  return field->size;
}

bool event_decode(struct event *event, enum event_id id, const uint8_t *payload, size_t size) {
  const struct event_class *class = &event_classes[id];
  event->id = id;
  for (size_t i = 0; i < class->field_count; i++) {
    const struct field *field = &class->fields[i];
    void *member = (char *)&event->as + field->offset;
    if (size == 0) { // written before this field existed
      memset(member, 0, field->size);
      if (field->type == FIELD_text)
        *(const char **)member = "";
      continue;
    }
    size_t used = decode_field(member, field, payload, size);
    if (used == 0)
      return false;
    payload += used;
    size -= used;
  }
  return true;
}

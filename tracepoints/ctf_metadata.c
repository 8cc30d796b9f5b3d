#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "ctf_writer.h"

struct text {
  char *data;
  size_t capacity;
  size_t length;
};

__attribute__((format(printf, 2, 3))) static void add(struct text *text, const char *format, ...) {
  if (text->length >= text->capacity)
    return;
  va_list arguments;
  va_start(arguments, format);
  text->length +=
      vsnprintf(text->data + text->length, text->capacity - text->length, format, arguments);
  va_end(arguments);
}

static void add_preamble(struct text *text, int64_t wall_offset) {
  add(text, "/* CTF 1.8 */\n\n");
  for (int bits = 8; bits <= 64; bits *= 2) {
    add(text, "typealias integer { size = %d; align = 8; signed = false; } := u%d;\n", bits, bits);
    add(text, "typealias integer { size = %d; align = 8; signed = true; } := i%d;\n", bits, bits);
  }
  add(text, "\ntrace {\n  major = 1;\n  minor = 8;\n  byte_order = le;\n"
            "  packet.header := struct { u32 magic; };\n};\n\n");
  add(text,
      "env {\n  tracer_name = \"uvscope\";\n  " CTF_FORMAT_KEY " = %d;\n  " CTF_UNTOLD_KEY
      " = " CTF_UNTOLD_FORMAT ";\n};\n\n",
      TRACE_FORMAT, (uint64_t)0);
  int64_t nanoseconds = (wall_offset % 1000000000 + 1000000000) % 1000000000;
  add(text,
      "clock {\n  name = monotonic;\n  freq = 1000000000;\n  offset_s = %" PRId64 ";\n"
      "  offset = %" PRId64 ";\n  absolute = true;\n};\n\n",
      (wall_offset - nanoseconds) / 1000000000, nanoseconds);
  add(text, "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := instant;\n"
            "\nstream {\n"
            "  packet.context := struct {\n    u32 format;\n    u64 checksum;\n"
            "    instant timestamp_begin;\n    instant timestamp_end;\n"
            "    u32 content_size;\n    u32 packet_size;\n    u64 offset;\n  };\n"
            "  event.header := struct { u16 id; instant timestamp; };\n"
            "  event.context := struct { u16 size; };\n};\n");
}

// CTF drops a name's leading underscore, which keeps it clear of TSDL's keywords.
static void add_field(struct text *text, const struct field *field) {
  const char *name = field->name;
  if (field->type == FIELD_text)
    add(text, "    string _%s;\n", name);
  else if (field->type == FIELD_bytes)
    add(text, "    u16 __%s_length;\n    u8 _%s[__%s_length];\n", name, name, name);
  else if (field->type == FIELD_phases)
    add(text, "    u64 _%s[%d];\n", name, PHASE_COUNT);
  else
    add(text, "    %c%d _%s;\n", field->type == FIELD_i32 || field->type == FIELD_i64 ? 'i' : 'u',
        field->size * 8, name);
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through `text`
size_t ctf_metadata(char *out, size_t capacity, int64_t wall_offset) {
  struct text text = {out, capacity, 0};
  add_preamble(&text, wall_offset);
  for (int id = 0; id < EVENT_COUNT; id++) {
    const struct event_class *class = &event_classes[id];
    add(&text, "\nevent {\n  name = \"uvscope:%s\";\n  id = %d;\n  fields := struct {\n",
        class->name, id);
    for (size_t i = 0; i < class->field_count; i++)
      add_field(&text, &class->fields[i]);
    add(&text, "  };\n};\n");
  }
  return text.length < capacity ? text.length : 0;
}

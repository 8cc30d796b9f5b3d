#include "stacks/v8_script.h"

static struct memory memory;

struct script_ref v8_script_ref(const struct v8_heap *heap, uintptr_t script) {
  int32_t id = v8_smi_field(heap, script, V8_SCRIPT_ID);
  return (struct script_ref){script, id < 0 ? 0 : (uint64_t)heap->isolate_serial << 32 | id};
}

static struct v8_heap heap_of(const struct script_reader *reader) {
  return (struct v8_heap){.memory = &memory,
                          .layout = v8_layout(),
                          .isolate_serial = (uint32_t)(reader->script.key >> 32)};
}

// As it is now. An object that has moved, or is in mid-move, has no type.
static uintptr_t string_of(struct script_reader *reader, enum script_part part) {
  struct v8_heap heap = heap_of(reader);
  uintptr_t script = reader->script.object;
  memory_reset(&memory, 0, NULL, 0);
  uintptr_t string =
      v8_field(&heap, script,
               part == SCRIPT_SOURCE ? V8_SCRIPT_SOURCE : heap.layout->at.script_url + V8_WORD);
  reader->is_lost |= v8_type(&heap, script) != heap.layout->type.script ||
                     v8_script_ref(&heap, script).key != reader->script.key ||
                     v8_type(&heap, string) < 0;
  return reader->is_lost ? 0 : string;
}

static void confirm(struct script_reader *reader, enum script_part part, uintptr_t string) {
  if (string_of(reader, part) != string)
    reader->is_lost = true;
}

uint32_t v8_script_length(struct script_reader *reader, enum script_part part) {
  struct v8_heap heap = heap_of(reader);
  return v8_string_length(&heap, string_of(reader, part));
}

size_t v8_script_read(struct script_reader *reader, enum script_part part, uint32_t from,
                      char out[SCRIPT_PIECE]) {
  struct v8_heap heap = heap_of(reader);
  uint16_t units[SCRIPT_PIECE];
  uintptr_t string = string_of(reader, part);
  size_t count = v8_string_read(&heap, string, from, units, SCRIPT_PIECE);
  reader->is_lost |= !count && from < v8_string_length(&heap, string);
  confirm(reader, part, string);
  for (size_t i = 0; i < count; i++)
    out[i] = (char)(units[i] < 0x80 ? units[i] : 0x80);
  return reader->is_lost ? 0 : count;
}

void v8_script_map_url(struct script_reader *reader, char *out, size_t capacity) {
  struct v8_heap heap = heap_of(reader);
  uintptr_t string = string_of(reader, SCRIPT_MAP_URL);
  v8_string_utf8(&heap, string, out, capacity);
  confirm(reader, SCRIPT_MAP_URL, string);
}

#include "stacks/v8_heap.h"

#include "os/os.h"

// Strings, from src/objects/instance-type.h and string.tq.
enum {
  FIRST_NON_STRING = 0x80,
  SHAPE_MASK = 7,
  SEQUENTIAL = 0,
  CONS = 1,
  EXTERNAL = 2,
  SLICED = 3,
  THIN = 5,
  ONE_BYTE = 8,
  EXTERNAL_UNCACHED = 0x10,
  STRING_LENGTH = 12,
  STRING_FIRST = 16, // the characters; a cons string's left half; a slice's or thin string's target
  STRING_SECOND = 24, // the right half; the slice's offset; an external string's characters
  MAX_STRING_DEPTH = 64,
  MAX_NAME_UNITS = 1024,
};

bool v8_old_unmoved(const struct v8_heap *heap) {
  return heap->captured_in.full % 2 == 0 && gc_log_epoch(heap->gc).full == heap->captured_in.full;
}

bool v8_young_unmoved(const struct v8_heap *heap) {
  return heap->captured_in.any % 2 == 0 && gc_log_epoch(heap->gc).any == heap->captured_in.any;
}

bool v8_was_scavenged_once(const struct v8_heap *heap) {
  return gc_log_epoch(heap->gc).any == heap->captured_in.any / 2 * 2 + 2 && v8_old_unmoved(heap);
}

bool v8_young_readable(const struct v8_heap *heap) {
  return heap->follows_moves ? v8_was_scavenged_once(heap) : v8_young_unmoved(heap);
}

// An object in mid-move has no type, and one that has moved has had the field updated.
bool v8_value_unmoved(const struct v8_heap *heap, uintptr_t object, size_t offset,
                      uintptr_t value) {
  if (v8_young_unmoved(heap))
    return true;
  uintptr_t now = 0;
  os_read_memory(object - V8_HEAP_TAG + offset, &now, sizeof now);
  return now == value && v8_type(heap, value) >= 0 && v8_old_unmoved(heap);
}

static bool is_object(uintptr_t value) {
  return value % V8_WORD == V8_HEAP_TAG && value >> 56 == 0;
}

static uintptr_t first_word(const struct v8_heap *heap, uintptr_t object) {
  return is_object(object) ? memory_word(heap->memory, object - V8_HEAP_TAG) : 0;
}

// The map of every map is its own map too, or has such a one.
static bool is_map(const struct v8_heap *heap, uintptr_t value) {
  uintptr_t root = first_word(heap, first_word(heap, value));
  return root && first_word(heap, root) == root;
}

// In place of its map, an object that has moved has its new address with no tag.
uintptr_t v8_current(const struct v8_heap *heap, uintptr_t value) {
  if (!heap->follows_moves)
    return value;
  uintptr_t moved = first_word(heap, value) + V8_HEAP_TAG;
  return is_object(moved) && is_map(heap, first_word(heap, moved)) ? moved : value;
}

uintptr_t v8_field(const struct v8_heap *heap, uintptr_t object, size_t offset) {
  if (!is_object(object))
    return 0;
  uintptr_t value = memory_word(heap->memory, v8_current(heap, object) - V8_HEAP_TAG + offset);
  return offset ? v8_current(heap, value) : value;
}

int v8_type(const struct v8_heap *heap, uintptr_t object) {
  uintptr_t map = v8_field(heap, object, 0);
  if (!is_object(map))
    return -1;
  struct v8_known_map *known = heap->maps ? &heap->maps[v8_hash(map) % V8_KNOWN_MAPS] : NULL;
  if (known && known->map == map && known->stamp == v8_stamp(heap))
    return known->type;
  uint16_t type;
  if (!memory_read(heap->memory, map - V8_HEAP_TAG + V8_MAP_TYPE, &type, sizeof type))
    return -1;
  if (known && is_map(heap, map))
    *known = (struct v8_known_map){v8_stamp(heap), map, type};
  return type;
}

uintptr_t v8_typed_field(const struct v8_heap *heap, uintptr_t object, size_t offset, int type) {
  uintptr_t value = v8_field(heap, object, offset);
  return v8_type(heap, value) == type ? value : 0;
}

int32_t v8_smi(uintptr_t value) {
  return (uint32_t)value == 0 ? (int32_t)(value >> 32) : -1;
}

int32_t v8_smi_field(const struct v8_heap *heap, uintptr_t object, size_t offset) {
  return is_object(object) ? v8_smi(v8_field(heap, object, offset)) : -1;
}

uintptr_t v8_element(const struct v8_heap *heap, uintptr_t array, int32_t index) {
  if (index < 0 || index >= v8_smi_field(heap, array, V8_ARRAY_LENGTH))
    return 0;
  return v8_field(heap, array, V8_ARRAY_DATA + (size_t)index * V8_WORD) & ~(uintptr_t)V8_WEAK_TAG;
}

uint32_t v8_string_length(const struct v8_heap *heap, uintptr_t string) {
  int type = v8_type(heap, string);
  uint32_t length = 0;
  if (type >= 0 && type < FIRST_NON_STRING)
    memory_read(heap->memory, string - V8_HEAP_TAG + STRING_LENGTH, &length, sizeof length);
  return length;
}

struct run {
  uintptr_t address;
  size_t units;
  size_t width;
};

static struct run flat_run(const struct v8_heap *heap, uintptr_t string, int type, uint32_t from,
                           size_t units) {
  size_t width = type & ONE_BYTE ? 1 : 2;
  if ((type & SHAPE_MASK) == SEQUENTIAL)
    return (struct run){string - V8_HEAP_TAG + STRING_FIRST + from * width, units, width};
  if ((type & SHAPE_MASK) == EXTERNAL && !(type & EXTERNAL_UNCACHED))
    return (struct run){v8_field(heap, string, STRING_SECOND) + from * width, units, width};
  return (struct run){0};
}

// The characters that lie side by side from index `from`, at most `units` of them.
static struct run run_at(const struct v8_heap *heap, uintptr_t string, uint32_t from,
                         size_t units) {
  for (int depth = 0; depth < MAX_STRING_DEPTH; depth++) {
    uint32_t length = v8_string_length(heap, string);
    if (from >= length)
      break;
    units = units < length - from ? units : length - from;
    int type = v8_type(heap, string);
    int shape = type & SHAPE_MASK;
    if (shape != CONS && shape != SLICED && shape != THIN)
      return flat_run(heap, string, type, from, units);
    uintptr_t first = v8_field(heap, string, STRING_FIRST);
    uintptr_t second = v8_field(heap, string, STRING_SECOND);
    bool in_second = shape == CONS && from >= v8_string_length(heap, first);
    from -= in_second ? v8_string_length(heap, first) : 0;
    from += shape == SLICED ? (uint32_t)v8_smi(second) : 0;
    string = in_second ? second : first;
  }
  return (struct run){0};
}

size_t v8_string_read(const struct v8_heap *heap, uintptr_t string, uint32_t from, uint16_t *out,
                      size_t count) {
  size_t done = 0;
  while (done < count) {
    struct run run = run_at(heap, string, from + (uint32_t)done, count - done);
    if (!run.units || !memory_read(heap->memory, run.address, out + done, run.units * run.width))
      break;
    const uint8_t *bytes = (const uint8_t *)(out + done);
    for (size_t i = run.units; run.width == 1 && i-- > 0;) // widened in place, from the end
      out[done + i] = bytes[i];
    done += run.units;
  }
  return done;
}

static uint32_t next_character(const uint16_t *units, size_t count, size_t *at) {
  uint32_t unit = units[(*at)++];
  if (unit >> 10 == 0xd800 >> 10 && *at < count && units[*at] >> 10 == 0xdc00 >> 10)
    return 0x10000 + ((unit & 0x3ff) << 10) + (units[(*at)++] & 0x3ff);
  return unit == 0 || unit >> 11 == 0xd800 >> 11 ? 0xfffd : unit;
}

size_t v8_string_utf8(const struct v8_heap *heap, uintptr_t string, char *out, size_t capacity) {
  static const uint8_t lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
  uint16_t units[MAX_NAME_UNITS];
  size_t count =
      v8_string_read(heap, string, 0, units, capacity < MAX_NAME_UNITS ? capacity : MAX_NAME_UNITS);
  size_t length = 0;
  for (size_t at = 0; at < count;) {
    uint32_t character = next_character(units, count, &at);
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    if (length + more + 1 >= capacity)
      break;
    out[length++] = (char)(lead_bits[more] | character >> 6 * more);
    while (more--)
      out[length++] = (char)(0x80 | (character >> 6 * more & 0x3f));
  }
  out[length] = '\0';
  return length;
}

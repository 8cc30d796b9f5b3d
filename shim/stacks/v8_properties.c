#include "stacks/v8_properties.h"

#include <string.h>

// The same in every supported V8: its v8dbg_* constants, and src/objects/{map,dictionary}.h.
enum {
  OBJECT_STORE = 8,
  OBJECT_ELEMENTS = 16,
  MAP_SIZES = 8, // a byte each: the object's words, and the first that holds a property
  MAP_BITS = 16,
  MAP_DESCRIPTORS = 40,
  OWN_DESCRIPTORS_SHIFT = 10,
  IS_DICTIONARY = 1 << 21,
  TEN_BITS = 1023,
  IS_ACCESSOR = 1,
  IS_IN_DESCRIPTOR = 1 << 5,
  FIELD_INDEX_SHIFT = 19,
  ENTRY_WORDS =
      3, // a descriptor is {name, details, value}; a dictionary has {name, value, details}
  DICTIONARY_CAPACITY = 2,
  STORE_FIRST_WORD = V8_ARRAY_DATA / V8_WORD,
  SYMBOL_DESCRIPTION = 16,
  ODDBALL_KIND = 40,
  MAX_KEY_LENGTH = 32,
};

struct property {
  uintptr_t name;
  int place; // as in v8_shape; 0 for what is no data property
};

// Goes through an object's descriptors or its dictionary.
struct cursor {
  uintptr_t next;
  int left; // -1 if they cannot be gone through
  bool is_dictionary;
  int word;                    // of a dictionary's next entry
  int first_inside, in_object; // where the object's own fields start, and their number
};

static struct cursor open_dictionary(const struct v8_heap *heap, uintptr_t table) {
  int32_t capacity = v8_smi(v8_element(heap, table, DICTIONARY_CAPACITY));
  if (capacity <= 0 || capacity > V8_MAX_PROPERTIES)
    return (struct cursor){.left = -1};
  int64_t prefix = (int64_t)v8_smi_field(heap, table, V8_ARRAY_LENGTH) - capacity * ENTRY_WORDS;
  if (prefix <= DICTIONARY_CAPACITY || prefix > 2 * ENTRY_WORDS)
    return (struct cursor){.left = -1};
  int word = STORE_FIRST_WORD + (int)prefix;
  return (struct cursor){.next = table - V8_HEAP_TAG + (size_t)word * V8_WORD,
                         .left = capacity,
                         .is_dictionary = true,
                         .word = word};
}

static struct cursor open_properties(const struct v8_heap *heap, uintptr_t object, uintptr_t map) {
  uint32_t bits = (uint32_t)v8_field(heap, map, MAP_BITS);
  if (bits & IS_DICTIONARY)
    return open_dictionary(heap, v8_field(heap, object, OBJECT_STORE));
  uintptr_t sizes = v8_field(heap, map, MAP_SIZES);
  int count = (int)(bits >> OWN_DESCRIPTORS_SHIFT & TEN_BITS);
  int first = (uint8_t)(sizes >> 8);
  return (struct cursor){.next = v8_field(heap, map, MAP_DESCRIPTORS) - V8_HEAP_TAG +
                                 (size_t)heap->layout->descriptors_header,
                         .left = count <= V8_MAX_PROPERTIES ? count : -1,
                         .first_inside = first,
                         .in_object = (uint8_t)sizes - first};
}

static struct property next_property(const struct v8_heap *heap, struct cursor *cursor) {
  uintptr_t entry[ENTRY_WORDS] = {0};
  memory_read(heap->memory, cursor->next, entry, sizeof entry);
  cursor->next += sizeof entry;
  cursor->word += ENTRY_WORDS;
  cursor->left--;
  int32_t details = v8_smi(entry[cursor->is_dictionary ? 2 : 1]);
  if (details == -1 || details & IS_ACCESSOR)
    return (struct property){0};
  if (cursor->is_dictionary)
    return (struct property){entry[0], -(cursor->word - ENTRY_WORDS + 1)};
  int field = details >> FIELD_INDEX_SHIFT & TEN_BITS;
  int place = field < cursor->in_object ? cursor->first_inside + field
                                        : -(STORE_FIRST_WORD + field - cursor->in_object);
  return (struct property){entry[0], details & IS_IN_DESCRIPTOR ? 0 : place};
}

static enum v8_key read_key(const struct v8_heap *heap, uintptr_t name) {
#define V8_KEY_TEXT(key, text) text,
  static const char *const texts[] = {V8_KEYS(V8_KEY_TEXT)};
  bool is_symbol = v8_type(heap, name) == heap->layout->type.symbol;
  uintptr_t string = is_symbol ? v8_field(heap, name, SYMBOL_DESCRIPTION) : name;
  char text[MAX_KEY_LENGTH + 2] = "@";
  if (v8_string_length(heap, string) > MAX_KEY_LENGTH)
    return KEY_COUNT;
  v8_string_utf8(heap, string, text + is_symbol, sizeof text - is_symbol);
  if (!is_symbol && text[0] == '@')
    return KEY_COUNT;
  enum v8_key key = 0;
  while (key < KEY_COUNT && strcmp(texts[key], text) != 0)
    key++;
  return key;
}

static enum v8_key key_of(const struct v8_heap *heap, uintptr_t name) {
  struct v8_known_name *known = &heap->shapes->names[v8_hash(name) % V8_NAMES];
  if (known->name == name && known->stamp == v8_stamp(heap))
    return (enum v8_key)known->key;
  enum v8_key key = read_key(heap, name);
  if (v8_young_readable(heap))
    *known = (struct v8_known_name){v8_stamp(heap), name, key};
  return key;
}

struct v8_object v8_object_at(const struct v8_heap *heap, uintptr_t address) {
  struct v8_object object = {.address = address};
  uintptr_t map = v8_field(heap, address, 0);
  struct v8_known_shape *known = &heap->shapes->shapes[v8_hash(map) % V8_SHAPES];
  if (known->map == map && known->stamp == v8_stamp(heap))
    return (struct v8_object){address, known->shape};
  if (v8_type(heap, address) != heap->layout->type.object)
    return object;
  struct cursor cursor = open_properties(heap, address, map);
  bool is_lasting = cursor.left >= 0 && !cursor.is_dictionary;
  while (cursor.left > 0) {
    struct property property = next_property(heap, &cursor);
    enum v8_key key = property.place ? key_of(heap, property.name) : KEY_COUNT;
    if (key < KEY_COUNT)
      object.shape.place[key] = (int16_t)property.place;
  }
  if (is_lasting && v8_young_readable(heap)) // descriptors may be young
    *known = (struct v8_known_shape){v8_stamp(heap), map, object.shape};
  return object;
}

static uintptr_t value_at(const struct v8_heap *heap, uintptr_t object, int place) {
  if (place >= 0)
    return place ? v8_field(heap, object, (size_t)place * V8_WORD) : 0;
  return v8_field(heap, v8_field(heap, object, OBJECT_STORE), (size_t)-place * V8_WORD);
}

uintptr_t v8_get(const struct v8_heap *heap, const struct v8_object *object, enum v8_key key) {
  return value_at(heap, object->address, object->shape.place[key]);
}

uintptr_t v8_property(const struct v8_heap *heap, uintptr_t address, enum v8_key key) {
  struct v8_object object = v8_object_at(heap, address);
  return v8_get(heap, &object, key);
}

int v8_entries(const struct v8_heap *heap, uintptr_t address, struct v8_entry *out, int capacity) {
  if (v8_type(heap, address) != heap->layout->type.object ||
      v8_smi_field(heap, v8_field(heap, address, OBJECT_ELEMENTS), V8_ARRAY_LENGTH) != 0)
    return -1;
  struct cursor cursor = open_properties(heap, address, v8_field(heap, address, 0));
  int count = 0;
  while (cursor.left > 0) {
    struct property property = next_property(heap, &cursor);
    if (!property.place || !v8_string_length(heap, property.name))
      continue;
    if (count == capacity)
      return -1;
    out[count++] = (struct v8_entry){property.name, value_at(heap, address, property.place)};
  }
  return cursor.left < 0 ? -1 : count;
}

bool v8_is_true(const struct v8_heap *heap, uintptr_t value) {
  return v8_type(heap, value) == heap->layout->type.oddball &&
         v8_smi_field(heap, value, ODDBALL_KIND) == 1;
}

// Reads V8's objects from outside. An object is a tagged pointer. Any value may be passed for one:
// what is not of the expected type reads as 0, which is no object either.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "stacks/gc_log.h"
#include "stacks/memory.h"
#include "stacks/v8_layout.h"

// A map is an old object, and its type saves a read for nearly every object that is looked at.
enum { V8_KNOWN_MAPS = 512 };
struct v8_known_map {
  uint64_t stamp;
  uintptr_t map : 48;
  uintptr_t type : 16;
};

struct v8_heap {
  struct memory *memory;
  const struct v8_layout *layout;
  uint32_t isolate_serial;
  const struct gc_log *gc;
  struct gc_epoch captured_in;
  struct v8_shapes *shapes;      // see v8_properties.h
  struct v8_known_scope *scopes; // see v8_scopes.h
  struct v8_known_map *maps;     // V8_KNOWN_MAPS of them, or NULL
  bool follows_moves;            // every object is read where a scavenge has put it
};

// Tells apart the times and heaps in which an old object's address may mean different things.
static inline uint64_t v8_stamp(const struct v8_heap *heap) {
  return (uint64_t)heap->isolate_serial << 40 ^ heap->captured_in.full;
}

static inline size_t v8_hash(uintptr_t address) {
  return address * 0x9e3779b97f4a7c15 >> 40;
}

// Each vouches for what has been read so far: no collection since the capture has moved objects of
// that age. Closures and strings from the program may be young. What the compilers make is old.
bool v8_old_unmoved(const struct v8_heap *heap);
bool v8_young_unmoved(const struct v8_heap *heap);

// One scavenge has ended since the capture, and no other has begun. It has left the new address in
// each object that it moved, in a space that is not used again until the next.
bool v8_was_scavenged_once(const struct v8_heap *heap);

// That with `follows_moves`, and otherwise v8_young_unmoved().
bool v8_young_readable(const struct v8_heap *heap);

// With `follows_moves`, where an object is now. Any other value is as it was.
uintptr_t v8_current(const struct v8_heap *heap, uintptr_t value);

// Vouches for what has been read of `value`, which came from this field of an old object.
bool v8_value_unmoved(const struct v8_heap *heap, uintptr_t object, size_t offset, uintptr_t value);

// -1 for what is no heap object.
int v8_type(const struct v8_heap *heap, uintptr_t object);
uintptr_t v8_field(const struct v8_heap *heap, uintptr_t object, size_t offset);
uintptr_t v8_typed_field(const struct v8_heap *heap, uintptr_t object, size_t offset, int type);

// Small integers. `v8_smi` gives -1 for anything else.
int32_t v8_smi(uintptr_t value);
int32_t v8_smi_field(const struct v8_heap *heap, uintptr_t object, size_t offset);

// An element of any kind of fixed array, made strong if it is weak.
uintptr_t v8_element(const struct v8_heap *heap, uintptr_t array, int32_t index);

// 0 for what is no string.
uint32_t v8_string_length(const struct v8_heap *heap, uintptr_t string);

// Copies up to `count` UTF-16 units from index `from`. Returns how many.
size_t v8_string_read(const struct v8_heap *heap, uintptr_t string, uint32_t from, uint16_t *out,
                      size_t count);

// Terminated UTF-8, cut at a character. Returns its length.
size_t v8_string_utf8(const struct v8_heap *heap, uintptr_t string, char *out, size_t capacity);

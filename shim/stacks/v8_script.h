// Reads a script's text after the sample that named it, when nothing vouches for the heap.
#pragma once

#include "stacks/sample.h"
#include "stacks/v8_heap.h"

enum script_part { SCRIPT_SOURCE, SCRIPT_MAP_URL };
enum { SCRIPT_PIECE = 16384 };

// Its key is 0 if it cannot be read.
struct script_ref v8_script_ref(const struct v8_heap *heap, uintptr_t script);

// The rest is for the helper. Whatever was read is void once `is_lost` is set: it moved or is gone.
struct script_reader {
  struct script_ref script;
  bool is_lost;
};

uint32_t v8_script_length(struct script_reader *reader, enum script_part part);

// Copies up to SCRIPT_PIECE characters and returns how many. All but ASCII becomes 0x80.
size_t v8_script_read(struct script_reader *reader, enum script_part part, uint32_t from,
                      char out[SCRIPT_PIECE]);

// The start of the URL in the last sourceMappingURL comment, as UTF-8.
void v8_script_map_url(struct script_reader *reader, char *out, size_t capacity);

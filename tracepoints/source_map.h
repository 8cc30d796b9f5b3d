// A version 3 source map (ECMA-426), plain or with sections. The shim reads maps as it records, and
// the analyzer for traces of format 1, so nothing here calls malloc.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  SOURCE_MAP_MAX_BYTES = 64 << 20, // of JSON
  SOURCE_MAP_MAX_KEPT = 16 << 20,  // of that, in mappings, names and the names of sources
};

// With no map, a line that is longer than this does not tell a place without a column.
enum { MINIFIED_COLUMN = 200 };

// A map is fed in pieces of any size, and then finished. Embedded source code is never kept.
// `size` is at least that of the JSON. NULL if it is over the limit.
struct source_map *source_map_new(size_t size);
void source_map_feed(struct source_map *map, const char *json, size_t size);
// Returns the map, or frees it and returns NULL if it is malformed or over a limit. Takes NULL.
struct source_map *source_map_finish(struct source_map *map);
void source_map_free(struct source_map *map);

// Roughly how many bytes the map keeps.
size_t source_map_footprint(const struct source_map *map);

// Lines and columns count from 1, and column 0 means unknown. The strings are as the map has them,
// so they may be private (script_name.h), and last as long as it does.
struct original_place {
  const char *root;
  const char *source;
  uint32_t line;
  uint32_t column;
  const char *name; // of the identifier that starts just there, or ""
};

// False if the generated place has no original.
bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column,
                     struct original_place *out);

// Parses the JSON of a source map, in bounded memory.
#pragma once

#include <jansson.h>

enum {
  MAP_JSON_MAX_BYTES = 64 << 20,
  MAP_JSON_MAX_VALUES = 1 << 19,    // strings, numbers and so on
  MAP_JSON_MAX_CONTAINERS = 1 << 16 // arrays and objects
};

// The strings in `sourcesContent` come back empty. NULL if malformed or over a limit.
json_t *map_json_load(const char *text, size_t length);

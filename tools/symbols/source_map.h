// A version 3 source map (ECMA-426), plain or with sections.
#pragma once

#include "symbols/symbols.h"

// Relative sources start from `folder`, an absolute path. NULL if malformed or over a limit.
struct source_map *source_map_parse(const char *text, size_t length, const char *folder);
void source_map_free(struct source_map *map);

// Roughly how many bytes the map keeps.
size_t source_map_footprint(const struct source_map *map);

// As symbolize_script.
bool source_map_locate(const struct source_map *map, unsigned line, unsigned column,
                       struct source_location *out);

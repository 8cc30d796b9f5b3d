// Finds and loads the source map of a script.
#pragma once

#include "symbols/source_map.h"

// The URL in the sourceMappingURL comment that ends a script, to be freed, or NULL. Sets
// `needs_more` if the text holds nothing but that comment's possible surroundings, so that a
// caller who passed only a tail should pass more.
char *map_finder_url(const char *text, size_t length, bool *needs_more);

// Loads a map from a data: URL. NULL if it is bad.
struct source_map *map_finder_load_inline(const char *url, const char *folder);

// The map that the script at an absolute path names, or else SCRIPT.map. NULL if none is usable.
struct source_map *map_finder_load(const char *path);

// Finds the source map of a script on disk, for traces of format 1, which hold only what V8 ran.
#pragma once

#include "source_map_url.h"

// The URL in the sourceMappingURL comment that ends a script, to be freed, or NULL. Sets
// `needs_more` if the text holds nothing but that comment's possible surroundings, so that a
// caller who passed only a tail should pass more.
char *map_finder_url(const char *text, size_t length, bool *needs_more);

// Loads a map from a data: URL. NULL if it is bad.
struct source_map *map_finder_load_inline(const char *url);

// The map that the script at an absolute path names, or else SCRIPT.map. NULL if none is usable.
// Its relative sources start from the folder of `map_path`.
struct source_map *map_finder_load(const char *path, char map_path[MAP_PATH_MAX]);

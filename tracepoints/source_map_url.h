// Gets a source map from where a script's sourceMappingURL points.
#pragma once

#include "source_map.h"

enum { MAP_PATH_MAX = 2048 };

// The path of a script that V8 names by an absolute path or a file: URL. False for any other name.
bool script_file_path(const char *name, char path[MAP_PATH_MAX]);

// The file that a URL other than data: names. If it names none on this machine, SCRIPT.map.
void source_map_path(const char *script, const char *url, char path[MAP_PATH_MAX]);

// NULL unless that file holds a good map.
struct source_map *source_map_read(const char *path);

// A data: URL that is fed in pieces. Zero it, set `map` to a new one, and finish that at the end.
struct inline_map {
  struct source_map *map;
  uint64_t recent; // the latest characters of the header, and then bits that are not yet a byte
  int pending;     // how many bits, or how many digits are still to come after a %
  bool in_data, is_base64;
};
void inline_map_feed(struct inline_map *url, const char *text, size_t size);

#include "symbols/source_map.h"

#include "symbols/map_json.h"
#include "symbols/mappings.h"
#include "symbols/source_name.h"

#include <string.h>

// Kept as written, and resolved only when a position lands in it. Either may be NULL.
struct source {
  const char *root;
  const char *name;
};

struct source_map {
  GArray *mappings;
  GArray *sources;
  GStringChunk *strings;
  size_t string_bytes;
  const char *folder;
};

static const char *keep_string(struct source_map *map, const char *string) {
  if (!string)
    return NULL;
  map->string_bytes += strlen(string) + 1;
  return g_string_chunk_insert(map->strings, string);
}

static bool is_version_3(const json_t *json) {
  return json_integer_value(json_object_get(json, "version")) == 3;
}

static bool add_section(struct source_map *map, const json_t *json, struct position offset) {
  const json_t *names = json_object_get(json, "sources");
  const char *encoded = json_string_value(json_object_get(json, "mappings"));
  if (!is_version_3(json) || !json_is_array(names) || !encoded)
    return false;
  struct mappings_section section = {.offset = offset,
                                     .first_source = (int32_t)map->sources->len,
                                     .source_count = (int32_t)json_array_size(names)};
  const char *root = keep_string(map, json_string_value(json_object_get(json, "sourceRoot")));
  for (size_t i = 0; i < json_array_size(names); i++) {
    struct source source = {root, keep_string(map, json_string_value(json_array_get(names, i)))};
    g_array_append_val(map->sources, source);
  }
  return mappings_append(map->mappings, encoded, &section);
}

static bool add_sections(struct source_map *map, const json_t *sections) {
  struct position previous = {0, 0};
  for (size_t i = 0; i < json_array_size(sections); i++) {
    json_int_t line, column;
    json_t *json;
    if (json_unpack(json_array_get(sections, i), "{s:{s:I,s:I},s:o}", "offset", "line", &line,
                    "column", &column, "map", &json) != 0 ||
        MIN(line, column) < 0 || MAX(line, column) > INT32_MAX)
      return false;
    struct position offset = {(int32_t)line, (int32_t)column};
    if (position_compare(offset, previous) < 0 || !add_section(map, json, offset))
      return false;
    previous = offset;
  }
  return true;
}

static struct source_map *source_map_new(const char *folder) {
  struct source_map *map = g_new0(struct source_map, 1);
  map->mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
  map->sources = g_array_new(FALSE, FALSE, sizeof(struct source));
  map->strings = g_string_chunk_new(256);
  map->folder = keep_string(map, folder);
  return map;
}

struct source_map *source_map_parse(const char *text, size_t length, const char *folder) {
  json_t *json = map_json_load(text, length);
  if (!json)
    return NULL;
  struct source_map *map = source_map_new(folder);
  const json_t *sections = json_object_get(json, "sections");
  bool is_valid = sections ? is_version_3(json) && add_sections(map, sections)
                           : add_section(map, json, (struct position){0, 0});
  json_decref(json);
  if (!is_valid)
    g_clear_pointer(&map, source_map_free);
  return map;
}

void source_map_free(struct source_map *map) {
  if (!map)
    return;
  g_array_unref(map->mappings);
  g_array_unref(map->sources);
  g_string_chunk_free(map->strings);
  g_free(map);
}

size_t source_map_footprint(const struct source_map *map) {
  return map->mappings->len * sizeof(struct mapping) + map->sources->len * sizeof(struct source) +
         map->string_bytes;
}

bool source_map_locate(const struct source_map *map, unsigned line, unsigned column,
                       struct source_location *out) {
  if (line == 0 || line > INT32_MAX || column > INT32_MAX)
    return false;
  struct position generated = {(int32_t)line - 1, (int32_t)column - 1};
  const struct mapping *mapping = column ? mappings_find(map->mappings, generated)
                                         : mappings_find_line(map->mappings, generated.line);
  if (!mapping)
    return false;
  const struct source *source = &g_array_index(map->sources, struct source, mapping->source);
  const char *file = source_name_resolve(source->root, source->name, map->folder);
  if (!file)
    return false;
  *out = (struct source_location){.file = file,
                                  .line = (unsigned)mapping->original.line + 1,
                                  .column = column ? (unsigned)mapping->original.column + 1 : 0};
  return true;
}

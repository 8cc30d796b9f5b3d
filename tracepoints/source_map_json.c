// Reads a map's JSON as it streams by. Most of a map is embedded source code, which a JSON library
// would hold in memory, and the shim can link none anyway.
#include <stdlib.h>
#include <string.h>

#include "source_map_parts.h"
#include "vlq.h"

enum key { OTHER, VERSION, ROOT, SOURCES, NAMES, MAPPINGS, SECTIONS, MAP, OFFSET, LINE, AT_COLUMN };
static const char *const key_names[] = {"",       "version",  "sourceRoot", "sources",
                                        "names",  "mappings", "sections",   "map",
                                        "offset", "line",     "column"};

// {"sections": [{"offset": {…}, "map": {…}}]}
enum { TOP = 1, IN_SECTION = 3, IN_SECTION_PART = 4 };

static struct map_section *open_section(struct source_map *map) {
  return &map->sections[map->section_count];
}

static bool is_in_section(const struct json_state *json, enum key part) {
  return json->depth >= IN_SECTION_PART && json->keys[TOP] == SECTIONS &&
         json->keys[IN_SECTION] == part;
}

// The key of a map, the top one or a section's, that the reader is `levels` below.
static enum key map_key(const struct json_state *json, size_t levels) {
  size_t depth = is_in_section(json, MAP) ? IN_SECTION_PART : TOP;
  return json->depth == depth + levels ? json->keys[depth] : OTHER;
}

static struct string_list *list_for_value(struct source_map *map) {
  struct map_section *section = open_section(map);
  enum key key = map->json.is_value ? map_key(&map->json, 0) : OTHER;
  enum key array = map_key(&map->json, 1);
  if (key == ROOT || key == MAPPINGS)
    return key == ROOT ? &section->root : &section->mappings;
  return array == SOURCES ? &section->sources : array == NAMES ? &section->names : NULL;
}

static void keep(struct source_map *map, const char *bytes, size_t size) {
  map->is_bad |= size > map->text_capacity - map->text_size;
  if (map->is_bad)
    return;
  memcpy(map->text + map->text_size, bytes, size);
  map->text_size += size;
}

static void add_to_word(struct source_map *map, const char *bytes, size_t size) {
  struct json_state *json = &map->json;
  if (json->is_kept)
    keep(map, bytes, size);
  for (size_t i = 0; i < size && json->word_length < MAP_WORD_MAX - 1; i++)
    json->word[json->word_length++] = bytes[i];
}

// A null in a list is kept as an empty string.
static void begin_word(struct source_map *map, bool is_string) {
  struct string_list *list = list_for_value(map);
  if (list && list->count++ == 0)
    list->first = (uint32_t)map->text_size;
  map->json.is_kept = list && is_string;
  map->json.in_string = is_string;
  map->json.in_word = true;
  map->json.word_length = 0;
}

static void end_word(struct source_map *map) {
  struct json_state *json = &map->json;
  struct map_section *section = open_section(map);
  json->word[json->word_length] = '\0';
  json->in_word = json->in_string = false;
  if (list_for_value(map))
    keep(map, "", 1);
  else if (json->is_value && map_key(json, 0) == VERSION)
    section->version = strtol(json->word, NULL, 10);
  else if (json->is_value && is_in_section(json, OFFSET) && json->keys[IN_SECTION_PART] >= LINE)
    *(json->keys[IN_SECTION_PART] == LINE ? &section->line : &section->column) =
        strtol(json->word, NULL, 10);
}

static void take_key(struct json_state *json) {
  enum key key = AT_COLUMN;
  while (key != OTHER && strcmp(json->word, key_names[key]) != 0)
    key--;
  if (json->depth < MAP_DEPTH_MAX)
    json->keys[json->depth] = key;
  json->has_sections |= json->depth == TOP && key == SECTIONS;
}

static void close_container(struct source_map *map) {
  struct json_state *json = &map->json;
  bool ends_section = json->depth == IN_SECTION && json->keys[TOP] == SECTIONS;
  json->is_done = json->depth-- == TOP;
  map->section_count += ends_section || (json->is_done && !json->has_sections);
  map->is_bad |= map->section_count == map->section_capacity;
}

static void take_syntax(struct source_map *map, char character) {
  struct json_state *json = &map->json;
  if (character != '"' && (unsigned char)character > ' ' && !strchr("{}[]:,", character)) {
    if (!json->in_word)
      begin_word(map, false);
    add_to_word(map, &character, 1);
    return;
  }
  if (json->in_word)
    end_word(map);
  if (character == '"')
    begin_word(map, true);
  else if (character == ':')
    take_key(json);
  else if ((character == '{' || character == '[') && ++json->depth < MAP_DEPTH_MAX)
    json->keys[json->depth] = OTHER;
  else if (character == '}' || character == ']')
    close_container(map);
  if (character > ' ' && character != '"')
    json->is_value = character == ':';
}

// Bundlers mark the sources that they make up with a leading NUL, which leaves them no name.
static void add_character(struct source_map *map, uint32_t character) {
  static const uint8_t lead_bits[] = {0, 0xc0, 0xe0};
  int more = (character >= 0x80) + (character >= 0x800);
  map->json.is_kept &= character != 0;
  add_to_word(map, &(char){(char)(lead_bits[more] | character >> 6 * more)}, 1);
  while (more--)
    add_to_word(map, &(char){(char)(0x80 | (character >> 6 * more & 0x3f))}, 1);
}

static void take_escaped(struct source_map *map, char character) {
  struct json_state *json = &map->json;
  if (json->hex_digits) {
    json->character = (json->character << 4 | (hex_digit(character) & 15)) & 0xffff;
    if (--json->hex_digits == 0)
      add_character(map, json->character);
  } else if (character == 'u') {
    json->hex_digits = 4;
  } else {
    add_to_word(map, &character, 1);
  }
  json->is_escaped = json->hex_digits > 0;
}

// Returns where it stopped.
static const char *take_string(struct source_map *map, const char *start, const char *end) {
  const char *at = start;
  while (at < end && *at != '"' && *at != '\\')
    at++;
  add_to_word(map, start, (size_t)(at - start));
  if (at == end)
    return end;
  if (*at == '"')
    end_word(map);
  else
    map->json.is_escaped = true;
  return at + 1;
}

// Before the first brace may come a byte order mark, and a line that keeps browsers from running
// the map as a script.
void source_map_feed(struct source_map *map, const char *json, size_t size) {
  for (const char *at = json, *end = json + size; at < end && !map->is_bad && !map->json.is_done;) {
    if (map->json.is_escaped)
      take_escaped(map, *at++);
    else if (map->json.in_string)
      at = take_string(map, at, end);
    else if (map->json.depth || *at == '{')
      take_syntax(map, *at++);
    else
      at++;
  }
}

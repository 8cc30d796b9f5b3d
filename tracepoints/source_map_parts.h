// What source_map_json.c takes from a map's JSON, and source_map.c searches.
#pragma once

#include "source_map.h"

enum { MAP_DEPTH_MAX = 6, MAP_WORD_MAX = 16 };
enum { COLUMN, SOURCE, ORIGINAL_LINE, ORIGINAL_COLUMN, NAME, SEGMENT_FIELDS };

// Strings that follow each other in the map's text.
struct string_list {
  uint32_t first, count;
};

// A plain map is one section at the origin.
struct map_section {
  int64_t version, line, column;
  struct string_list root, sources, names, mappings;
  uint32_t first_mark, mark_count;
};

// A segment of `mappings`, with all that it takes to decode the next ones.
struct segment {
  const char *next;
  int64_t line;
  int64_t fields[SEGMENT_FIELDS]; // running sums, since a segment holds differences
  int field_count;
};

struct json_state {
  size_t depth;
  uint8_t keys[MAP_DEPTH_MAX]; // the latest at each depth
  char word[MAP_WORD_MAX];     // the start of the latest string or number
  size_t word_length;
  bool in_string, in_word, is_value, is_escaped, is_kept, is_done, has_sections;
  int hex_digits; // that are still to come of a \u
  uint32_t character;
};

// All of it lies in one sparse mapping.
struct source_map {
  size_t mapped_size;
  bool is_bad;
  struct json_state json;
  struct map_section *sections;
  size_t section_count, section_capacity;
  struct segment *marks; // where searches start, so that the mappings can stay encoded
  size_t mark_count;
  char *text;
  size_t text_size, text_capacity;
};

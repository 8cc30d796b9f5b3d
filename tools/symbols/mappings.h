// The decoded `mappings` of a source map: an array of struct mapping, in generated order.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAPPINGS_MAX_COUNT = 4 << 20, MAPPING_NO_SOURCE = -1 };

// Both count from 0, and are never negative.
struct position {
  int32_t line, column;
};

// Holds from `generated` to the next mapping or the end of the line.
struct mapping {
  struct position generated;
  struct position original;
  int32_t source;
};

// Where a section of an index map lies. A plain map is one section at the origin.
struct mappings_section {
  struct position offset;
  int32_t first_source;
  int32_t source_count;
};

int position_compare(struct position a, struct position b);

// Adds a section that starts after those before it. False if it is malformed or over the limit.
bool mappings_append(GArray *mappings, const char *encoded, const struct mappings_section *section);

// The mapping that covers a position, or NULL if it has no original.
const struct mapping *mappings_find(const GArray *mappings, struct position generated);

// A mapping for a whole line, or NULL unless all that is mapped on it has one original line.
const struct mapping *mappings_find_line(const GArray *mappings, int32_t line);

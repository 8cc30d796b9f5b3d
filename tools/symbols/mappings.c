#include "symbols/mappings.h"

#include "symbols/vlq.h"

#include <stdlib.h>

enum { COLUMN, SOURCE, ORIGINAL_LINE, ORIGINAL_COLUMN, NAME, FIELD_COUNT };

struct decoder {
  const char *cursor;
  const struct mappings_section *section;
  int64_t line;
  int64_t fields[FIELD_COUNT]; // running sums, since a segment holds differences
};

static const struct mapping *mapping_at(const GArray *mappings, size_t index) {
  return &g_array_index(mappings, struct mapping, index);
}

int position_compare(struct position a, struct position b) {
  return a.line != b.line ? a.line - b.line : a.column - b.column;
}

static int compare_mappings(const void *left, const void *right) {
  const struct mapping *a = left, *b = right;
  return position_compare(a->generated, b->generated);
}

// How many mappings start at or before a position.
static size_t count_up_to(const GArray *mappings, struct position position) {
  size_t low = 0, high = mappings->len;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (position_compare(mapping_at(mappings, middle)->generated, position) <= 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool ends_segment(char character) {
  return character == ',' || character == ';' || character == '\0';
}

// Returns how many fields the segment has, or 0 if one is bad.
static int read_fields(struct decoder *decoder) {
  int count = 0;
  for (; !ends_segment(*decoder->cursor); count++) {
    int32_t difference;
    if (count == FIELD_COUNT || !vlq_decode(&decoder->cursor, &difference))
      return 0;
    decoder->fields[count] += difference;
    if (decoder->fields[count] < 0 || decoder->fields[count] > INT32_MAX)
      return 0;
  }
  return count;
}

static bool read_segment(struct decoder *decoder, struct mapping *mapping) {
  const struct mappings_section *section = decoder->section;
  const int64_t *fields = decoder->fields;
  int count = read_fields(decoder);
  bool has_source = count > ORIGINAL_COLUMN;
  if (has_source ? fields[SOURCE] >= section->source_count : count != 1)
    return false;
  int64_t line = section->offset.line + decoder->line;
  int64_t column = fields[COLUMN] + (decoder->line == 0 ? section->offset.column : 0);
  if (line > INT32_MAX || column > INT32_MAX)
    return false;
  *mapping = (struct mapping){
      .generated = {(int32_t)line, (int32_t)column},
      .original = {(int32_t)fields[ORIGINAL_LINE], (int32_t)fields[ORIGINAL_COLUMN]},
      .source = has_source ? section->first_source + (int32_t)fields[SOURCE] : MAPPING_NO_SOURCE};
  return true;
}

// Moves to the next segment. False at the end.
static bool skip_separators(struct decoder *decoder) {
  for (; *decoder->cursor == ',' || *decoder->cursor == ';'; decoder->cursor++) {
    if (*decoder->cursor == ';') {
      decoder->line++;
      decoder->fields[COLUMN] = 0;
    }
  }
  return *decoder->cursor != '\0';
}

// Keeps the sections before `offset` from claiming anything after it.
static void end_previous_section(GArray *mappings, struct position offset) {
  struct mapping boundary = {.generated = offset, .source = MAPPING_NO_SOURCE};
  g_array_set_size(mappings, (guint)count_up_to(mappings, offset));
  g_array_append_val(mappings, boundary);
}

// The format allows a line's segments in any order, though compilers seldom use that.
static void sort_from(GArray *mappings, guint first) {
  guint ordered = first + 1;
  while (ordered < mappings->len &&
         compare_mappings(mapping_at(mappings, ordered - 1), mapping_at(mappings, ordered)) <= 0)
    ordered++;
  if (ordered < mappings->len)
    qsort(&g_array_index(mappings, struct mapping, first), mappings->len - first,
          sizeof(struct mapping), compare_mappings);
}

bool mappings_append(GArray *mappings, const char *encoded,
                     const struct mappings_section *section) {
  end_previous_section(mappings, section->offset);
  guint first = mappings->len;
  struct decoder decoder = {.cursor = encoded, .section = section};
  while (skip_separators(&decoder)) {
    struct mapping mapping;
    if (mappings->len >= MAPPINGS_MAX_COUNT || !read_segment(&decoder, &mapping))
      return false;
    g_array_append_val(mappings, mapping);
  }
  sort_from(mappings, first);
  return true;
}

const struct mapping *mappings_find(const GArray *mappings, struct position generated) {
  size_t count = count_up_to(mappings, generated);
  if (count == 0)
    return NULL;
  const struct mapping *mapping = mapping_at(mappings, count - 1);
  bool covers = mapping->generated.line == generated.line && mapping->source != MAPPING_NO_SOURCE;
  return covers ? mapping : NULL;
}

const struct mapping *mappings_find_line(const GArray *mappings, int32_t line) {
  const struct mapping *found = NULL;
  size_t count = count_up_to(mappings, (struct position){line, INT32_MAX});
  for (; count > 0 && mapping_at(mappings, count - 1)->generated.line == line; count--) {
    const struct mapping *mapping = mapping_at(mappings, count - 1);
    if (mapping->source == MAPPING_NO_SOURCE)
      continue;
    if (found &&
        (found->source != mapping->source || found->original.line != mapping->original.line))
      return NULL;
    found = mapping;
  }
  return found;
}

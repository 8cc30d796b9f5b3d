#include <string.h>

#include "source_map_parts.h"
#include "sparse.h"
#include "vlq.h"

enum { MARK_STRIDE = 2048, SMALLEST_SECTION = 64, MAX_SECTIONS = 1 << 15 };

struct source_map *source_map_new(size_t size) {
  size_t text = size < SOURCE_MAP_MAX_KEPT ? size : SOURCE_MAP_MAX_KEPT;
  size_t sections = size / SMALLEST_SECTION + 2;
  sections = sections < MAX_SECTIONS ? sections : MAX_SECTIONS;
  size_t marks = text / MARK_STRIDE + 1;
  size_t total = sizeof(struct source_map) + sections * sizeof(struct map_section) +
                 marks * sizeof(struct segment) + text;
  struct source_map *map = size <= SOURCE_MAP_MAX_BYTES ? sparse_map(total) : NULL;
  if (!map)
    return NULL;
  *map = (struct source_map){
      .mapped_size = total, .section_capacity = sections, .text_capacity = text};
  map->sections = (struct map_section *)(map + 1);
  map->marks = (struct segment *)(map->sections + sections);
  map->text = (char *)(map->marks + marks);
  return map;
}

void source_map_free(struct source_map *map) {
  if (map)
    munmap(map, map->mapped_size);
}

size_t source_map_footprint(const struct source_map *map) {
  return map->text_size + map->section_count * sizeof *map->sections +
         map->mark_count * sizeof *map->marks;
}

static bool ends_segment(char character) {
  return character == ',' || character == ';' || character == '\0';
}

// False at the end, where `next` is left at the terminator, and at a bad segment.
static bool advance(struct segment *segment) {
  for (; *segment->next == ',' || *segment->next == ';'; segment->next++) {
    if (*segment->next == ';') {
      segment->line++;
      segment->fields[COLUMN] = 0;
    }
  }
  const char *at = segment->next;
  int count = 0;
  for (int32_t difference; !ends_segment(*at); count++) {
    if (count == SEGMENT_FIELDS || !vlq_decode(&at, &difference))
      return false;
    segment->fields[count] += difference;
    if (segment->fields[count] < 0 || segment->fields[count] > INT32_MAX)
      return false;
  }
  if (count != 1 && count <= ORIGINAL_COLUMN)
    return false;
  segment->next = at;
  segment->field_count = count;
  return true;
}

static bool has_source(const struct segment *segment) {
  return segment->field_count > ORIGINAL_COLUMN;
}

static bool mark_section(struct source_map *map, struct map_section *section) {
  if (section->version != 3 || section->mappings.count != 1 || section->line < 0 ||
      section->column < 0)
    return false;
  section->first_mark = (uint32_t)map->mark_count;
  struct segment segment = {.next = map->text + section->mappings.first};
  for (const char *marked = segment.next; advance(&segment);) {
    if ((has_source(&segment) && segment.fields[SOURCE] >= section->sources.count) ||
        section->line > INT32_MAX - segment.line)
      return false;
    if (segment.next - marked >= MARK_STRIDE) {
      map->marks[map->mark_count++] = segment;
      section->mark_count++;
      marked = segment.next;
    }
  }
  return *segment.next == '\0';
}

static bool starts_after(const struct map_section *section, int64_t line, int64_t column) {
  return section->line != line ? section->line > line : section->column > column;
}

struct source_map *source_map_finish(struct source_map *map) {
  bool is_good = map && map->json.is_done && !map->is_bad;
  for (size_t i = 0; is_good && i < map->section_count; i++) {
    struct map_section *section = &map->sections[i];
    is_good = mark_section(map, section) &&
              !(i && starts_after(section - 1, section->line, section->column));
  }
  if (!is_good)
    source_map_free(map);
  return is_good ? map : NULL;
}

// A segment at or before a place, from which to search for it.
static struct segment start_for(const struct source_map *map, const struct map_section *section,
                                int64_t line, int64_t column) {
  for (uint32_t i = section->mark_count; i-- > 0;) {
    const struct segment *mark = &map->marks[section->first_mark + i];
    if (mark->line < line || (mark->line == line && mark->fields[COLUMN] <= column))
      return *mark;
  }
  return (struct segment){.next = map->text + section->mappings.first};
}

// The format allows a line's segments in any order, though compilers seldom use that. So this looks
// a little further than the first that lies beyond the column.
static struct segment covering(struct segment at, int64_t line, int64_t column) {
  struct segment best = {0};
  const char *start = at.next;
  do {
    if (at.line == line && at.fields[COLUMN] <= column && at.fields[COLUMN] >= best.fields[COLUMN])
      best = at;
  } while (advance(&at) && at.line <= line &&
           (at.fields[COLUMN] <= column || at.next - start < 2L * MARK_STRIDE || at.line < line));
  return best;
}

// One with no source, unless all that is mapped on the line has one original line.
static struct segment covering_line(struct segment at, int64_t line) {
  struct segment found = {0};
  while (advance(&at) && at.line <= line) {
    if (at.line < line || !has_source(&at))
      continue;
    if (has_source(&found) && (found.fields[SOURCE] != at.fields[SOURCE] ||
                               found.fields[ORIGINAL_LINE] != at.fields[ORIGINAL_LINE]))
      return (struct segment){0};
    found = at;
  }
  return found;
}

static const char *string_at(const struct source_map *map, struct string_list list, int64_t index) {
  if (index >= list.count)
    return "";
  const char *string = map->text + list.first;
  while (index--)
    string += strlen(string) + 1;
  return string;
}

bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column,
                     struct original_place *out) {
  size_t count = map->section_count;
  while (count && starts_after(&map->sections[count - 1], (int64_t)line - 1, column - 1U))
    count--;
  if (!count)
    return false;
  const struct map_section *section = &map->sections[count - 1];
  int64_t row = line - 1 - section->line;
  int64_t offset = (int64_t)column - 1 - (row ? 0 : section->column);
  if (!column && !row && section->column) // the line is shared with another section
    return false;
  struct segment start = start_for(map, section, row, offset);
  struct segment found = column ? covering(start, row, offset) : covering_line(start, row);
  if (!has_source(&found))
    return false;
  bool has_name = found.field_count > NAME && found.fields[COLUMN] == offset;
  *out = (struct original_place){
      .root = string_at(map, section->root, 0),
      .source = string_at(map, section->sources, found.fields[SOURCE]),
      .line = (uint32_t)found.fields[ORIGINAL_LINE] + 1,
      .column = column ? (uint32_t)found.fields[ORIGINAL_COLUMN] + 1 : 0,
      .name = has_name ? string_at(map, section->names, found.fields[NAME]) : ""};
  return out->source[0] != '\0';
}

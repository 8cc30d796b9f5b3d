#include "os/macho.h"

#include <string.h>

// The next command of this type after `previous`, or with NULL the first.
static const void *next_command(const struct macho_header *header, const void *previous,
                                uint32_t type) {
  const char *first = (const char *)(header + 1);
  const char *at = previous;
  for (at = at ? at + ((const struct macho_command *)previous)->size : first;
       at < first + header->commands_size; at += ((const struct macho_command *)at)->size)
    if (((const struct macho_command *)at)->type == type)
      return at;
  return NULL;
}

#define FOR_EACH_SEGMENT(segment, header)                                                          \
  for (const struct macho_segment *segment = NULL;                                                 \
       (segment = next_command(header, segment, MACHO_COMMAND_SEGMENT));)

#define FOR_EACH_SECTION(section, macho)                                                           \
  FOR_EACH_SEGMENT(segment, (macho)->header)                                                       \
  for (const struct macho_section *section = segment->sections;                                    \
       section < segment->sections + segment->section_count; section++)

const void *macho_command(const struct macho *macho, uint32_t type) {
  return next_command(macho->header, NULL, type);
}

bool macho_open(struct macho *macho, const void *header) {
  *macho = (struct macho){.header = header};
  if (!header || macho->header->magic != MACHO_MAGIC)
    return false;
  FOR_EACH_SEGMENT(segment, macho->header) {
    bool is_text = strcmp(segment->name, "__TEXT") == 0;
    if (is_text)
      macho->bias = (uintptr_t)header - segment->address;
    if (strcmp(segment->name, "__LINKEDIT") == 0)
      macho->tables = macho->bias + segment->address - segment->offset;
    else if (is_text || (macho->end && !(macho->header->flags & MACHO_IN_SHARED_CACHE)))
      macho->end = macho->bias + segment->address + segment->size;
  }
  return macho->end && macho->tables;
}

static const void *table_at(const struct macho *macho, uint32_t offset) {
  return (const void *)(macho->tables + offset);
}

const struct macho_section *macho_code_at(const struct macho *macho, uintptr_t address) {
  FOR_EACH_SECTION(section, macho) {
    if (address - macho->bias - section->address < section->size)
      return section->flags & MACHO_SECTION_HAS_CODE ? section : NULL;
  }
  return NULL;
}

static uint64_t take_number(const uint8_t **at) {
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    uint8_t byte = *(*at)++;
    number |= (uint64_t)(byte & 0x7f) << shift % 64;
    if (byte < 0x80)
      return number;
  }
}

static const uint8_t *export_trie(const struct macho *macho) {
  const struct macho_data *own = macho_command(macho, MACHO_COMMAND_EXPORTS);
  if (own)
    return own->size ? table_at(macho, own->offset) : NULL;
  const struct macho_loader_info *info = macho_command(macho, MACHO_COMMAND_LOADER_INFO_ONLY);
  return info && info->exports_size ? table_at(macho, info->exports_offset) : NULL;
}

// A node of the trie is the size of its export, the export, a count of edges, and for each edge a
// piece of a name and the offset of a node. This follows the edge that `*name` starts with.
static const uint8_t *follow_edge(const uint8_t *trie, const uint8_t *node, const char **name) {
  uint64_t export_size = take_number(&node);
  node += export_size;
  for (unsigned edges = *node++; edges > 0; edges--) {
    const char *piece = (const char *)node;
    size_t length = strlen(piece);
    node += length + 1;
    uint64_t offset = take_number(&node);
    if (length && strncmp(*name, piece, length) == 0) {
      *name += length;
      return trie + offset;
    }
  }
  return NULL;
}

uintptr_t macho_export(const struct macho *macho, const char *name) {
  enum { WEAK = 4, LONGEST_NAME = 512 };
  char spelled[LONGEST_NAME] = "_";
  size_t length = strlen(name);
  const uint8_t *trie = length + 1 < sizeof spelled ? export_trie(macho) : NULL;
  if (!trie)
    return 0;
  memcpy(spelled + 1, name, length + 1);
  const uint8_t *node = trie;
  for (const char *rest = spelled; node && *rest;)
    node = follow_edge(trie, node, &rest);
  // Other flags mean another library's symbol, a resolver, or a thread's variable.
  if (!node || !take_number(&node) || (take_number(&node) & ~(uint64_t)WEAK))
    return 0;
  uintptr_t address = (uintptr_t)macho->header + take_number(&node);
  return macho_code_at(macho, address) ? address : 0;
}

static bool is_named(const struct macho *macho, const struct macho_symbol_table *table,
                     uint32_t index, const char *name) {
  if (index >= table->count) // a mark for a pointer that has no symbol
    return false;
  const struct macho_symbol *symbols = table_at(macho, table->offset);
  const char *spelled = (const char *)table_at(macho, table->names_offset) + symbols[index].name;
  return spelled[0] == '_' && strcmp(spelled + 1, name) == 0;
}

uintptr_t macho_import_slot(const struct macho *macho, const char *name) {
  const struct macho_symbol_table *table = macho_command(macho, MACHO_COMMAND_SYMBOLS);
  const struct macho_dynamic_symbols *dynamic = macho_command(macho, MACHO_COMMAND_DYNAMIC_SYMBOLS);
  if (!table || !dynamic || !dynamic->indirect_count)
    return 0;
  const uint32_t *indirect = table_at(macho, dynamic->indirect_offset);
  FOR_EACH_SECTION(section, macho) {
    unsigned type = section->flags & MACHO_SECTION_TYPE;
    if (type != MACHO_SECTION_POINTERS && type != MACHO_SECTION_LAZY_POINTERS)
      continue;
    for (size_t i = 0; i < section->size / sizeof(uint64_t); i++)
      if (is_named(macho, table, indirect[section->first_indirect + i], name))
        return macho->bias + section->address + i * sizeof(uint64_t);
  }
  return 0;
}

bool macho_has_string(const struct macho *macho, const char *text) {
  FOR_EACH_SECTION(section, macho) {
    if ((section->flags & MACHO_SECTION_TYPE) == MACHO_SECTION_STRINGS &&
        memmem((const void *)(macho->bias + section->address), section->size, text,
               strlen(text) + 1))
      return true;
  }
  return false;
}

// The list holds each start's distance from the one before, the first from the header, and then 0.
static uintptr_t take_start(struct macho_functions *functions, uintptr_t previous) {
  uint64_t distance = functions->at < functions->end ? take_number(&functions->at) : 0;
  return distance ? previous + distance : UINTPTR_MAX;
}

struct macho_functions macho_functions(const struct macho *macho) {
  const struct macho_data *list = macho_command(macho, MACHO_COMMAND_FUNCTION_STARTS);
  struct macho_functions functions = {0};
  if (list) {
    functions.at = table_at(macho, list->offset);
    functions.end = functions.at + list->size;
  }
  functions.current.end = take_start(&functions, (uintptr_t)macho->header);
  return functions;
}

uintptr_t macho_functions_seek(struct macho_functions *functions, uintptr_t address) {
  struct macho_range *current = &functions->current;
  while (current->end <= address && current->end != UINTPTR_MAX) {
    current->start = current->end;
    current->end = take_start(functions, current->start);
  }
  return current->start;
}

struct macho_range macho_symbols_around(const struct macho *macho, uintptr_t address) {
  struct macho_range range = {0, UINTPTR_MAX};
  const struct macho_symbol_table *table = macho_command(macho, MACHO_COMMAND_SYMBOLS);
  for (size_t i = 0; table && i < table->count; i++) {
    const struct macho_symbol *symbol =
        (const struct macho_symbol *)table_at(macho, table->offset) + i;
    uintptr_t at = macho->bias + symbol->address;
    if (macho_symbol_is_defined(symbol) && at <= address && at > range.start)
      range.start = at;
    if (macho_symbol_is_defined(symbol) && at > address && at < range.end)
      range.end = at;
  }
  return range;
}

static uintptr_t before_jump_tables(const struct macho *macho, struct macho_range function) {
  const struct macho_data *list = macho_command(macho, MACHO_COMMAND_DATA_IN_CODE);
  for (size_t i = 0; list && i < list->size / sizeof(struct macho_data_in_code); i++) {
    const struct macho_data_in_code *entries = table_at(macho, list->offset);
    uintptr_t data = (uintptr_t)macho->header + entries[i].offset;
    if (data > function.start && data < function.end)
      function.end = data;
  }
  return function.end;
}

struct macho_range macho_function_at(const struct macho *macho, uintptr_t address) {
  const struct macho_section *section = macho_code_at(macho, address);
  if (!section)
    return (struct macho_range){0};
  struct macho_functions functions = macho_functions(macho);
  bool has_list = functions.current.end != UINTPTR_MAX; // zig's linker leaves it empty
  macho_functions_seek(&functions, address);
  struct macho_range range = has_list ? functions.current : macho_symbols_around(macho, address);
  uintptr_t section_start = macho->bias + section->address;
  if (range.start < section_start)
    return (struct macho_range){0};
  if (range.end > section_start + section->size)
    range.end = section_start + section->size;
  range.end = before_jump_tables(macho, range);
  return range;
}

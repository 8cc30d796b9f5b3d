#include "symbols/code_index.h"

#include <dwarf.h>
#include <gelf.h>
#include <glib.h>

// Entries can share one long list of ranges, so a small crafted file could fill the memory.
enum { MAX_RANGES = 1 << 22 };

struct range {
  Dwarf_Addr start, end;
  Dwarf_Off entry;
};

struct range_table {
  GArray *ranges;        // of struct range, sorted once it is complete
  Dwarf_Addr code_start; // a range from below here is dropped code, which linkers move to 0
  Dwarf_Addr dropped_end;
};

struct code_index {
  Dwarf *dwarf;
  struct range_table *units;
  GHashTable *functions; // a unit's offset -> struct range_table, made on first use
};

static struct range_table *table_new(Dwarf_Addr code_start) {
  struct range_table *table = g_new0(struct range_table, 1);
  table->ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
  table->code_start = code_start;
  return table;
}

static void table_free(void *data) {
  struct range_table *table = data;
  g_array_unref(table->ranges);
  g_free(table);
}

static void table_add(struct range_table *table, struct range range) {
  if (range.start < table->code_start)
    table->dropped_end = MAX(table->dropped_end, range.end);
  else if (range.start < range.end && table->ranges->len < MAX_RANGES)
    g_array_append_val(table->ranges, range);
}

static void table_add_entry(struct range_table *table, Dwarf_Die *entry) {
  struct range range = {.entry = dwarf_dieoffset(entry)};
  Dwarf_Addr base;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;)
    table_add(table, range);
}

static int compare_starts(const void *left, const void *right) {
  const struct range *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

static const struct range *table_find(const struct range_table *table, Dwarf_Addr address) {
  size_t low = 0, high = table->ranges->len;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (g_array_index(table->ranges, struct range, middle).start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  const struct range *range = low ? &g_array_index(table->ranges, struct range, low - 1) : NULL;
  return range && address < range->end ? range : NULL;
}

static Dwarf_Addr lowest_code_address(Elf *elf) {
  Dwarf_Addr lowest = UINT64_MAX;
  GElf_Shdr header;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
    if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
      lowest = MIN(lowest, header.sh_addr);
  return lowest;
}

// Reads .debug_aranges, and notes in `listed` which units it covers.
static void add_listed_units(struct range_table *table, Dwarf *dwarf, GHashTable *listed) {
  Dwarf_Aranges *aranges;
  size_t count;
  if (dwarf_getaranges(dwarf, &aranges, &count) != 0)
    return;
  for (size_t i = 0; i < count; i++) {
    struct range range;
    Dwarf_Word length;
    if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &range.start, &length, &range.entry) != 0)
      continue;
    range.end = range.start + length;
    table_add(table, range);
    g_hash_table_add(listed, GSIZE_TO_POINTER(range.entry));
  }
}

static void add_unlisted_units(struct range_table *table, Dwarf *dwarf, GHashTable *listed) {
  size_t header_size;
  for (Dwarf_Off at = 0, next; dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0;
       at = next) {
    Dwarf_Die unit;
    if (!g_hash_table_contains(listed, GSIZE_TO_POINTER(at + header_size)) &&
        dwarf_offdie(dwarf, at + header_size, &unit))
      table_add_entry(table, &unit);
  }
}

// Goes everywhere, because a lambda's code sits inside a function that does not cover it.
static void add_functions(struct range_table *table, Dwarf_Die *parent, int depth) {
  Dwarf_Die child;
  if (depth > CODE_MAX_DEPTH || dwarf_child(parent, &child) != 0)
    return;
  do {
    if (dwarf_tag(&child) == DW_TAG_subprogram)
      table_add_entry(table, &child);
    add_functions(table, &child, depth + 1);
  } while (dwarf_siblingof(&child, &child) == 0);
}

static const struct range_table *functions_of(struct code_index *index, Dwarf_Die *unit) {
  void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
  struct range_table *table = g_hash_table_lookup(index->functions, key);
  if (!table) {
    table = table_new(index->units->code_start);
    add_functions(table, unit, 0);
    g_array_sort(table->ranges, compare_starts);
    g_hash_table_insert(index->functions, key, table);
  }
  return table;
}

struct code_index *code_index_new(Dwarf *dwarf) {
  struct code_index *index = g_new(struct code_index, 1);
  index->dwarf = dwarf;
  index->units = table_new(lowest_code_address(dwarf_getelf(dwarf)));
  index->functions = g_hash_table_new_full(NULL, NULL, NULL, table_free);
  g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
  add_listed_units(index->units, dwarf, listed);
  add_unlisted_units(index->units, dwarf, listed);
  g_array_sort(index->units->ranges, compare_starts);
  return index;
}

void code_index_free(struct code_index *index) {
  g_hash_table_unref(index->functions);
  table_free(index->units);
  g_free(index);
}

bool code_index_find(struct code_index *index, Dwarf_Addr address, struct code_place *place) {
  const struct range *unit = table_find(index->units, address);
  if (!unit || !dwarf_offdie(index->dwarf, unit->entry, &place->unit))
    return false;
  const struct range_table *functions = functions_of(index, &place->unit);
  const struct range *function = table_find(functions, address);
  place->has_function = function && dwarf_offdie(index->dwarf, function->entry, &place->function);
  place->has_reliable_lines = address > functions->dropped_end;
  return true;
}

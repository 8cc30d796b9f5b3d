#include "os/macho_symbols.h"

#include <string.h>

#include "os/macho.h"

bool macho_symbols_read(struct symbol_file *file, const void *header) {
  struct macho macho;
  const struct macho_symbol_table *table =
      macho_open(&macho, header) ? macho_command(&macho, MACHO_COMMAND_SYMBOLS) : NULL;
  if (!table)
    return false;
  *file = (struct symbol_file){.bytes = header,
                               .size = macho.end - (uintptr_t)header,
                               .symbols = (const void *)(macho.tables + table->offset),
                               .symbol_count = table->count,
                               .names = (const char *)(macho.tables + table->names_offset),
                               .names_size = table->names_size};
  return true;
}

// NULL for an import, a debugger's entry, or an assembler's label.
static const char *name_of(const struct symbol_file *file, const struct macho_symbol *symbol) {
  return macho_symbol_is_defined(symbol) && symbol->name < file->names_size &&
                 file->names[symbol->name] == '_'
             ? file->names + symbol->name + 1
             : NULL;
}

static uintptr_t address_of(const struct symbol_file *file, const char *name) {
  const struct macho_symbol *symbols = file->symbols;
  for (size_t i = 0; i < file->symbol_count; i++) {
    const char *own = name_of(file, &symbols[i]);
    if (own && strcmp(own, name) == 0)
      return symbols[i].address;
  }
  return 0;
}

uintptr_t symbol_file_function(const struct symbol_file *file, const char *name) {
  struct macho macho;
  uintptr_t address = macho_open(&macho, file->bytes) ? address_of(file, name) : 0;
  return address && macho_code_at(&macho, macho.bias + address) ? address : 0;
}

uintptr_t symbol_file_object(const struct symbol_file *file, const char *name, size_t smallest,
                             size_t largest, size_t *size) {
  struct macho macho;
  uintptr_t address = macho_open(&macho, file->bytes) ? address_of(file, name) : 0;
  if (!address)
    return 0;
  struct macho_range range = macho_symbols_around(&macho, macho.bias + address);
  *size = range.end - range.start;
  return *size >= smallest && *size <= largest ? address : 0;
}

// For each address, the last symbol above the address before it and not above itself. Exported
// symbols come last, so a public name wins over its local aliases.
static void find_nearest(const struct symbol_file *file, const uintptr_t *addresses,
                         const struct macho_symbol **nearest, size_t count) {
  const struct macho_symbol *symbols = file->symbols;
  memset((void *)nearest, 0, count * sizeof(void *));
  for (size_t i = 0; i < file->symbol_count; i++) {
    size_t j = first_at_or_above(addresses, count, symbols[i].address);
    if (j < count && (!nearest[j] || nearest[j]->address <= symbols[i].address) &&
        name_of(file, &symbols[i]))
      nearest[j] = &symbols[i];
  }
}

// Symbols have no sizes, and the nearest is another function's where this one's was stripped. Data
// has no list of starts, so it is named only as far in as the entries of a vtable begin.
static bool holds(const struct macho *macho, struct macho_functions *functions, uintptr_t symbol,
                  uintptr_t address) {
  enum { VTABLE_HEADER = 16 };
  const struct macho_section *code = macho_code_at(macho, macho->bias + address);
  if (!code)
    return address - symbol <= VTABLE_HEADER;
  return symbol >= code->address &&
         macho_functions_seek(functions, macho->bias + address) <= macho->bias + symbol;
}

void symbol_file_names_at(const struct symbol_file *file, const uintptr_t *addresses,
                          const char **names, size_t count) {
  enum { BATCH = 512 };
  struct macho macho;
  memset((void *)names, 0, count * sizeof *names);
  if (!macho_open(&macho, file->bytes))
    return;
  struct macho_functions functions = macho_functions(&macho);
  const struct macho_symbol *nearest[BATCH];
  const struct macho_symbol *last = NULL;
  for (size_t i = 0; i < count; i++) {
    if (i % BATCH == 0)
      find_nearest(file, addresses + i, nearest, count - i < BATCH ? count - i : BATCH);
    last = nearest[i % BATCH] ? nearest[i % BATCH] : last;
    if (last && holds(&macho, &functions, last->address, addresses[i]))
      names[i] = name_of(file, last);
  }
}

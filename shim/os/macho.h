// A Mach-O module that dyld has loaded, and so has checked. All of its tables are in memory.
// Names are as C spells them, with no leading underscore, and addresses are those in memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "macho_format.h"

struct macho {
  const struct macho_header *header;
  uintptr_t bias;
  uintptr_t end;    // of its code and data; in the shared cache, where those lie apart, of its code
  uintptr_t tables; // add a table's offset in the file to get its address
};

struct macho_range {
  uintptr_t start, end;
};

bool macho_open(struct macho *macho, const void *header);

// The first load command of this type, or NULL.
const void *macho_command(const struct macho *macho, uint32_t type);

// The section that holds the address, if it is one of code. Otherwise NULL.
const struct macho_section *macho_code_at(const struct macho *macho, uintptr_t address);

// A function that the module itself defines and exports, or 0.
uintptr_t macho_export(const struct macho *macho, const char *name);

// The pointer through which the module calls `name`, or 0.
uintptr_t macho_import_slot(const struct macho *macho, const char *name);

bool macho_has_string(const struct macho *macho, const char *text);

// Reads the list of function starts, which a strip leaves in place.
struct macho_functions {
  const uint8_t *at, *end;
  struct macho_range current; // its end is UINTPTR_MAX for the last one
};
struct macho_functions macho_functions(const struct macho *macho);

// The start of the last function at or below `address`, which must not descend from call to call.
// 0 if there is none.
uintptr_t macho_functions_seek(struct macho_functions *functions, uintptr_t address);

// The instructions of the function that holds `address`, less any jump tables at its end. Zeros if
// it is not known.
struct macho_range macho_function_at(const struct macho *macho, uintptr_t address);

// From the last symbol at or below `address` to the next one. Where there is none: 0, UINTPTR_MAX.
struct macho_range macho_symbols_around(const struct macho *macho, uintptr_t address);

static inline bool macho_symbol_is_defined(const struct macho_symbol *symbol) {
  return (symbol->type & MACHO_SYMBOL_KIND) == MACHO_SYMBOL_IN_SECTION;
}

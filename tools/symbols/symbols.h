// Turns the places that a trace records into places in the user's source.
// A symbolizer caches what it opens, and belongs to one thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// NULL or 0 where unknown. Strings are valid UTF-8 and live as long as the process.
struct source_location {
  const char *function;
  const char *file;
  unsigned line;
  unsigned column;
};

struct symbolizer *symbolizer_new(void);
void symbolizer_free(struct symbolizer *symbolizer);

// `address` is the ELF file's own virtual address, already inside the calling instruction.
// Fills `out` innermost first, inlined functions included, demangled, and returns how many.
// Returns 0 if there is no debug information with this build id.
size_t symbolize_native(struct symbolizer *symbolizer, const char *module_path,
                        const char *build_id_hex, uint64_t address, struct source_location *out,
                        size_t capacity);

// For traces of format 1: by the map that is on disk now. `name` is a path or a file:// URL, as V8
// has it. Lines and columns count from 1, and column 0 means unknown. True if the map gave the
// original place. `function` is NULL, since such a trace does not say where a name is written.
bool symbolize_script(struct symbolizer *symbolizer, const char *name, unsigned line,
                      unsigned column, struct source_location *out);

// A C++ or Rust symbol's name without its parameter list or clone suffix (.part.0, .cold).
// A symbol that is not mangled only loses its clone suffix. The result is interned.
const char *symbol_demangle(const char *symbol);

// A file:// URL as a path, and anything else unchanged. The result is interned.
const char *script_path(const char *script);

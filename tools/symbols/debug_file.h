// Finds the DWARF that belongs to a build id, on this machine's disk only.
#pragma once

#include <elfutils/libdw.h>

struct debug_file {
  Elf *elf;
  Dwarf *dwarf;
  struct debug_file *shared; // what dwz moved out of this file, or NULL
};

// Tries the module itself, the build-id folder under `debug_root`, and the module's debug link.
// Every file must carry the build id asked for. NULL if none does.
struct debug_file *debug_file_find(const char *module_path, const char *build_id_hex,
                                   const char *debug_root);
void debug_file_free(struct debug_file *file);

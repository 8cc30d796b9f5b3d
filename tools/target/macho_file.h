// What a Mach-O file on disk says about whether it takes an inserted library.
#pragma once

#include <stdbool.h>

enum macho_cpus { MACHO_FOR_X86_64 = 1, MACHO_FOR_ARM64 = 2 };

struct macho_file {
  bool is_macho;
  unsigned cpus;
  // Its signature turns on the hardened runtime, and no entitlement lifts these limits of it.
  bool ignores_variables;
  bool refuses_libraries;
  bool refuses_patches;
};

// Of a universal file, the signature is that of the part for `preferred`, if there is one.
struct macho_file macho_file_read(const char *path, enum macho_cpus preferred);

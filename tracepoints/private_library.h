// Loads a library that the shim uses but does not link.
#pragma once

#include <dlfcn.h>

// The tarball carries copies under these names, found through the shim's run path. Under its own
// name, a copy would be handed to a host that later asked for that library. The packages find what
// the shim loads by this prefix.
#define PRIVATE_LIBRARY(soname) "uvscope-" soname

#define LIBRARY_OPEN(soname, flags) library_open_either(PRIVATE_LIBRARY(soname), soname, flags)

static inline void *library_open_either(const char *first, const char *second, int flags) {
  void *library = dlopen(first, flags);
  return library ? library : dlopen(second, flags);
}

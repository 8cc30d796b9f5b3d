// Loads a library that the shim uses but does not link.
#pragma once

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

// The tarball carries copies under these names, found through the shim's run path. Under its own
// name, a copy would be handed to a host that later asked for that library. The packages find what
// the shim loads by this prefix.
#define PRIVATE_LIBRARY(soname) "uvscope-" soname

#define LIBRARY_OPEN(soname, flags) library_open_either(PRIVATE_LIBRARY(soname), soname, flags)

// musl heeds only the program's run path.
static inline void *library_open_beside(const char *name, int flags) {
  Dl_info own;
  char path[PATH_MAX];
  if (!dladdr(name, &own) || !own.dli_fname || own.dli_fname[0] != '/')
    return NULL;
  int folder = (int)(strrchr(own.dli_fname, '/') - own.dli_fname);
  int length = snprintf(path, sizeof path, "%.*s/uvscope/%s", folder, own.dli_fname, name);
  return length < PATH_MAX ? dlopen(path, flags) : NULL;
}

static inline void *library_open_either(const char *first, const char *second, int flags) {
  void *library = dlopen(first, flags);
  library = library ? library : library_open_beside(first, flags);
  return library ? library : dlopen(second, flags);
}

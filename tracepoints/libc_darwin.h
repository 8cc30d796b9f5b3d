// What the shared code takes from glibc and macOS lacks. CMake includes this ahead of every file.
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define st_mtim st_mtimespec

static inline void *memrchr(const void *bytes, int wanted, size_t size) {
  for (const unsigned char *at = (const unsigned char *)bytes + size; size--;)
    if (*--at == (unsigned char)wanted)
      return (void *)at;
  return NULL;
}

static inline char *secure_getenv(const char *name) {
  return issetugid() ? NULL : getenv(name);
}

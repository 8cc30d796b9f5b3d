// Memory for a small stack, above a moat that shows any overflow.
#pragma once

#include "program.h"

enum { PATTERN = 0x5a, MOAT = 65536 };

static inline char *moated(size_t size) {
  char *memory = malloc(MOAT + size);
  CHECK(memory);
  return (char *)memset(memory, PATTERN, MOAT + size) + MOAT;
}

static inline void check_moat(const char *memory) {
  for (int i = 1; i <= MOAT; i++)
    CHECK(memory[-i] == PATTERN);
}

// Zeroed memory of which only the pages that are written cost anything.
#pragma once

#include <stddef.h>
#include <sys/mman.h>

// NULL if there is none. munmap frees it.
static inline void *sparse_map(size_t size) {
  void *pages =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    return NULL;
#ifdef MADV_NOHUGEPAGE // a huge page would turn the first touched byte into 2 MB
  madvise(pages, size, MADV_NOHUGEPAGE);
#endif
  return pages;
}

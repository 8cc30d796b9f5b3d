#include "sparse.h"

_Atomic bool sparse_avoids_locking;

static void *map(size_t size, int access, int flags, int fd) {
#ifdef __linux__
  if (sparse_avoids_locking) { // a mapping that grows stays as unlocked as its first page
    void *page = mmap(NULL, 1, access, flags, fd, 0);
    if (page == MAP_FAILED)
      return NULL;
    munlock(page, 1);
    void *grown = mremap(page, 1, size, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED)
      munmap(page, 1);
    return grown == MAP_FAILED ? NULL : grown;
  }
#endif
  void *pages = mmap(NULL, size, access, flags, fd, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void *sparse_map(size_t size) {
  void *pages = map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
#ifdef MADV_NOHUGEPAGE // a huge page would turn the first touched byte into 2 MB
  if (pages)
    madvise(pages, size, MADV_NOHUGEPAGE);
#endif
  return pages;
}

void *sparse_map_file(int fd, size_t size) {
  return map(size, PROT_READ, MAP_PRIVATE, fd);
}

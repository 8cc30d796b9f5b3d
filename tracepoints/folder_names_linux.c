#include "folder_names.h"

#include <dirent.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

// Not opendir, which calls malloc.
void folder_each_name(int folder, void (*visit)(int folder, const char *name, void *context),
                      void *context) {
  _Alignas(struct dirent) char entries[4096] = {0};
  for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
    for (long at = 0; at < size; at += ((const struct dirent *)(entries + at))->d_reclen)
      visit(folder, entries + at + offsetof(struct dirent, d_name), context);
}

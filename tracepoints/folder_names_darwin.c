#include "folder_names.h"

#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>

void folder_each_name(int folder, void (*visit)(int folder, const char *name, void *context),
                      void *context) {
  DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC));
  if (!listing)
    return;
  for (const struct dirent *entry; (entry = readdir(listing));)
    visit(folder, entry->d_name, context);
  closedir(listing);
}

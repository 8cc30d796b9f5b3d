#include "launch/temporary_trace.h"

#include <ftw.h>
#include <stdio.h>

#include "base/cli.h"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  return remove(path);
}

void temporary_trace_remove(const char *folder) {
  enum { OPEN_FOLDERS = 8 };
  if (nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0)
    notify("could not remove the temporary trace %s.", folder);
}

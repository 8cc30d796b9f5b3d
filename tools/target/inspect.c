#include "target/inspect.h"

#include "base/cli.h"

bool inspection_failed(pid_t pid, bool exists) {
  return !(exists
               ? fail("no permission to look at process %d. Run as its user, or as root.", pid)
               : fail("there is no process %d. Find the right number with `pgrep -a node`.", pid));
}

void inspection_add_libuv(struct inspection *inspection, const char *path, bool has_names) {
  g_free(inspection->libuv);
  inspection->libuv = g_strdup(path);
  inspection->libuv_has_names = has_names;
}

void inspection_clear(struct inspection *inspection) {
  g_free(inspection->program);
  g_free(inspection->libuv);
}

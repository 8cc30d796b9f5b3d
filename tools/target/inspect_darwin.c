#include <errno.h>
#include <libproc.h>
#include <mach/vm_prot.h>

#include "base/cli.h"
#include "target/inspect.h"

// The names of symbols are strings in the file, each with an underscore in front.
static bool holds(GMappedFile *file, const char *text) {
  return memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), text,
                strlen(text) + 1);
}

static void inspect_file(const char *path, struct inspection *inspection) {
  if (strstr(path, "/libuvscope")) {
    inspection->has_shim = true;
    return;
  }
  bool is_plain = g_file_test(path, G_FILE_TEST_IS_REGULAR) && !strstr(path, "/dyld_shared_cache");
  g_autoptr(GMappedFile) file = is_plain ? g_mapped_file_new(path, false, NULL) : NULL;
  if (!file)
    return;
  inspection->is_node |= holds(file, "_napi_queue_async_work");
  // A file that only calls libuv has its names too, but not its text.
  if (!inspection->libuv_has_names && holds(file, "UV_THREADPOOL_SIZE"))
    inspection_add_libuv(inspection, path, holds(file, "_uv_run"));
}

static bool region_from(pid_t pid, uint64_t address, struct proc_regionwithpathinfo *region) {
  return proc_pidinfo(pid, PROC_PIDREGIONPATHINFO, address, region, sizeof *region) ==
         sizeof *region;
}

bool inspect_process(pid_t pid, struct inspection *inspection) {
  *inspection = (struct inspection){0};
  char program[PROC_PIDPATHINFO_MAXSIZE];
  struct proc_regionwithpathinfo region;
  if (proc_pidpath(pid, program, sizeof program) <= 0 || !region_from(pid, 0, &region))
    return inspection_failed(pid, errno != ESRCH);
  inspection->program = g_strdup(program);
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  do {
    const char *path = region.prp_vip.vip_path;
    if (*path && (region.prp_prinfo.pri_protection & VM_PROT_EXECUTE) &&
        g_hash_table_add(seen, g_strdup(path)))
      inspect_file(path, inspection);
  } while (region_from(pid, region.prp_prinfo.pri_address + region.prp_prinfo.pri_size, &region));
  return true;
}

#include "target/inspect.h"

#include <errno.h>

#include "base/cli.h"
#include "target/modules.h"

static bool has_libuv_text(Dwfl_Module *module) {
  static const char text[] = "UV_THREADPOOL_SIZE";
  Dwarf_Addr bias;
  size_t size;
  const char *bytes = elf_rawfile(dwfl_module_getelf(module, &bias), &size);
  return bytes && memmem(bytes, size, text, sizeof text);
}

static int inspect_module(Dwfl_Module *module, void **slot, const char *name, Dwarf_Addr start,
                          void *context) {
  (void)slot, (void)start;
  struct inspection *inspection = context;
  if (strstr(name, "/libuvscope")) {
    inspection->has_shim = true;
  } else if (name[0] == '/') {
    inspection->is_node |= module_function(module, "napi_queue_async_work", false) != 0;
    bool has_names = module_function(module, "uv_run", true);
    if (!inspection->libuv_has_names &&
        (has_names || (!inspection->libuv && has_libuv_text(module))))
      inspection_add_libuv(inspection, name, has_names);
  }
  return DWARF_CB_OK;
}

bool inspect_process(pid_t pid, struct inspection *inspection) {
  g_autofree char *program_link = g_strdup_printf("/proc/%d/exe", pid);
  struct modules modules;
  int error = modules_open(&modules, pid);
  *inspection = (struct inspection){.program = error ? NULL : g_file_read_link(program_link, NULL)};
  if (!error)
    dwfl_getmodules(modules.list, inspect_module, inspection, 0);
  modules_close(&modules);
  return !error || inspection_failed(pid, error != ENOENT);
}

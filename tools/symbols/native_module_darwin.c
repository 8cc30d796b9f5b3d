// There is no libdw on macOS. Native frames keep the names that the trace has, and get no lines.
#include "symbols/native_module.h"

struct native_module *native_module_open(const char *path, const char *build_id_hex,
                                         const char *debug_root) {
  (void)path, (void)build_id_hex, (void)debug_root;
  return NULL;
}

void native_module_free(struct native_module *module) {
  (void)module;
}

size_t native_module_locate(struct native_module *module, uint64_t address,
                            struct source_location *out, size_t capacity) {
  (void)module, (void)address, (void)out, (void)capacity;
  return 0;
}

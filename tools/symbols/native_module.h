// Turns addresses in one program or library into functions, files and lines.
#pragma once

#include "symbols/symbols.h"

// NULL if there is no debug information with this build id.
struct native_module *native_module_open(const char *path, const char *build_id_hex,
                                         const char *debug_root);
void native_module_free(struct native_module *module);

// As symbolize_native.
size_t native_module_locate(struct native_module *module, uint64_t address,
                            struct source_location *out, size_t capacity);
